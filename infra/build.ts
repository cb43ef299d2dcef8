import { chmodSync, rmSync } from "node:fs";
import { type BuildOptions, build } from "esbuild";

const common: BuildOptions = { bundle: true, format: "esm", target: "es2024", minify: true, logLevel: "warning" };

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  build({
    ...common,
    entryPoints: { fencepost: "functions/cli/main.ts" },
    outdir: "dist",
    platform: "node",
    // A command loads only its own chunks, which keeps `check` quick to start.
    splitting: true,
    external: ["workerd"],
    // Bundled CommonJS dependencies call `require` for Node's built-in modules.
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  }),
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
chmodSync("dist/fencepost.js", 0o755);
