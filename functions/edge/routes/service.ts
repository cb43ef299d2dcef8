import { openApiDocument } from "../http/openapi.ts";
import { route } from "../http/route.ts";

let document: Record<string, unknown> | undefined;

export const serviceRoutes = [
  route("GET /healthz", () => ({ status: "ok" as const })),
  route("GET /openapi.json", () => {
    document ??= openApiDocument();
    return document;
  }),
];
