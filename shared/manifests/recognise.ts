import { isMap } from "../kubernetes/object.ts";
import type { Source, Unreadable } from "./source.ts";

/** API groups of files that configure a tool, and that no API server takes. */
const TOOL_GROUPS =
  /^(?:(?:[\w-]+\.)?config\.k8s\.io|(?:kubeadm|audit)\.k8s\.io|kind\.x-k8s\.io|k3d\.io|eksctl\.io|skaffold|kpt\.dev|backstage\.io)\//;
const HELM_ACTION = /\{\{[^{}]*(?:\.(?:Values|Release|Chart|Capabilities)\b|\binclude ")/;

export function isKustomization({ apiVersion, kind }: Record<string, unknown>): boolean {
  if (apiVersion == null) return kind === "Kustomization";
  return typeof apiVersion === "string" && apiVersion.startsWith("kustomize.config.k8s.io/");
}

/** Whether a document was meant for an API server, even if it lacks a part. Values files and `Chart.yaml` were not. */
export function looksLikeManifest(value: unknown): boolean {
  if (!isMap(value) || isKustomization(value)) return false;
  const { apiVersion, kind, metadata, spec } = value;
  if (typeof apiVersion !== "string" || typeof kind !== "string") {
    const hasBody = isMap(spec) || (isMap(metadata) && metadata.name != null);
    return apiVersion != null || kind != null ? hasBody : isMap(spec) && isMap(metadata);
  }
  return !TOOL_GROUPS.test(apiVersion) && !(apiVersion === "v1" && kind === "Config");
}

/** Whether it is a template's `{{ … }}` that keeps the text from being YAML. */
export function isTemplate(source: Source, { start, end, fault }: Unreadable): boolean {
  if (fault.pastLimit) return false;
  const line = source.line(source.locationOf(fault.offset).line) ?? "";
  return /^[^"'#]{0,200}\{\{/.test(line) || HELM_ACTION.test(source.text.slice(start, end));
}

/** Whether it is JSON with comments, such as an editor's settings, that names no Kubernetes kind. */
export function isOtherJson({ file, text }: Source): boolean {
  return /\.json$/i.test(file) && /^[ \t]*\/[/*]/m.test(text) && !text.includes('"apiVersion"');
}
