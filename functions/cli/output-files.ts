import {
  accessSync,
  chmodSync,
  constants,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { isAbsolute, relative, sep } from "node:path";
import { InputError, messageOf } from "../../shared/errors.ts";
import { encodingOf, type Source } from "../../shared/manifests/source.ts";
import { STANDARD_INPUT } from "./input-files.ts";

/** A path as Git and code hosts want it: from the working folder where it lies below that, with forward slashes. */
export function portablePath(file: string): string {
  const below = relative(".", file);
  return (isAbsolute(file) && below.startsWith("..") ? file : below).replaceAll(sep, "/");
}

/** `git apply` does not follow links. */
export function pathInDiff(file: string): string {
  if (file === STANDARD_INPUT) return "stdin";
  return portablePath(statSync(file).isFile() ? realpathSync(file) : file).replace(/^\//, "");
}

function encodeLike(bytes: Uint8Array, text: string): Buffer {
  const encoding = encodingOf(bytes);
  if (encoding === "utf-8") return Buffer.from(text);
  const encoded = Buffer.from(text, "utf16le");
  return encoding === "utf-16be" ? encoded.swap16() : encoded;
}

/** Why a file cannot be written, or else cannot be given a diff that applies. */
export function objectionTo({ file, text }: Source, write: boolean): string | undefined {
  if (file === STANDARD_INPUT || !statSync(file).isFile()) return write ? "it was not read from a file" : undefined;
  const bytes = readFileSync(file);
  if (!encodeLike(bytes, text).equals(bytes)) return "the file is not valid UTF-8, or has changed since it was read";
  return write || encodingOf(bytes) === "utf-8" ? undefined : "a diff cannot hold UTF-16; use --write";
}

/** Replaces a file in one step, so that a full disk leaves it whole. It keeps its encoding and its mode. */
export function replaceFile(file: string, text: string): void {
  const real = realpathSync(file);
  const draft = `${real}.${process.pid}.tmp`;
  try {
    accessSync(real, constants.W_OK);
    const { mode } = statSync(real);
    writeFileSync(draft, encodeLike(readFileSync(real), text), { mode, flag: "wx" });
    chmodSync(draft, mode);
    renameSync(draft, real);
  } catch (error) {
    rmSync(draft, { force: true });
    throw new InputError(`cannot write ${file}: ${messageOf(error)}`);
  }
}
