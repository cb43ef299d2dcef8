import { rmSync } from "node:fs";
import { type BuildOptions, build } from "esbuild";
import { buildCli } from "./build-cli.ts";

const common: BuildOptions = { bundle: true, format: "esm", target: "es2024", minify: true, logLevel: "warning" };

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  buildCli(common),
  build({
    ...common,
    entryPoints: { worker: "functions/edge/worker.ts" },
    outdir: "dist",
    platform: "browser",
    conditions: ["workerd", "worker"],
    external: ["cloudflare:*"],
    tsconfig: "functions/edge/tsconfig.json",
  }),
]);
