import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { type AddressInfo, createServer, isIPv6 } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { InputError, messageOf } from "../../../shared/errors.ts";
import type { DataFolder } from "./data-folder.ts";
import { workerdConfig } from "./workerd-config.ts";

export interface WorkerdOptions {
  host: string;
  port: number;
  folder: DataFolder;
  /** The folder that holds worker.js. */
  bundleFolder: string;
  environment: NodeJS.ProcessEnv;
}

export interface Workerd {
  url: string;
  /** Settles with the exit status or the signal. */
  exited: Promise<number | string>;
  stop(): void;
}

/** After SIGTERM workerd waits for open WebSockets, which forwarders never close. Acknowledged writes are on disk. */
const DRAIN_MS = 2000;

/**
 * Becomes the command, beside a watcher that kills it when descriptor 4 closes. The kernel closes that when this
 * process ends, even by SIGKILL, so workerd never goes on using a folder whose lock has been released.
 */
const TIED_TO_PARENT = `(trap '' INT TERM HUP; read -r _ <&4; kill -9 $$) >/dev/null 2>&1 3>&- & exec "$@" 4<&-`;

/** workerd reports a bad address with a stack trace, so it is tried here first. Gives the host as an IP address. */
async function tryAddress(host: string, port: number): Promise<string> {
  const probe = createServer().listen(port, host);
  try {
    await once(probe, "listening");
  } catch (error) {
    const inUse = Object(error).code === "EADDRINUSE";
    throw new InputError(
      inUse
        ? `port ${port} on ${host} is in use; choose another with --port`
        : `cannot listen on ${host}: ${messageOf(error)}`,
    );
  }
  const { address } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return isIPv6(address) ? `[${address}]` : address;
}

function spawnTied(command: string, args: string[], env: NodeJS.ProcessEnv): ChildProcess {
  // Windows ends a process's children with it.
  const direct = process.platform === "win32";
  return spawn(direct ? command : "/bin/sh", direct ? args : ["-c", TIED_TO_PARENT, "sh", command, ...args], {
    env,
    stdio: ["ignore", process.stderr, process.stderr, "pipe", "pipe"],
  });
}

async function portOf(control: Readable): Promise<number | undefined> {
  for await (const line of createInterface(control)) {
    const { event, port } = JSON.parse(line);
    if (event === "listen") return port;
  }
  return undefined;
}

export async function startWorkerd({
  host,
  port,
  folder,
  bundleFolder,
  environment,
}: WorkerdOptions): Promise<Workerd> {
  const address = await tryAddress(host, port);
  const config = join(folder.path, "workerd.capnp");
  writeFileSync(config, workerdConfig(environment));
  const binary: string = createRequire(import.meta.url)("workerd").default;
  const places = [`--import-path=${bundleFolder}`, `--directory-path=storage=${folder.objects}`];
  const sockets = [`--socket-addr=http=${address}:${port}`, "--control-fd=3"];
  const child = spawnTied(binary, ["serve", config, ...places, ...sockets], environment);

  const exited = once(child, "exit").then(([status, signal]) => {
    for (const pipe of child.stdio.slice(3)) pipe?.destroy();
    return status ?? signal;
  });
  const bound = await Promise.race([portOf(child.stdio[3] as Readable), exited.then(() => undefined)]);
  if (bound === undefined) throw new InputError(`workerd did not start (${await exited}); its message is above`);
  return {
    url: `http://${address}:${bound}`,
    exited,
    stop() {
      child.kill("SIGTERM");
      setTimeout(() => child.kill("SIGKILL"), DRAIN_MS).unref();
    },
  };
}
