import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { InputError } from "../../../shared/errors.ts";
import { defineCommand } from "../command.ts";
import { DataFolder } from "../service/data-folder.ts";
import { startWorkerd } from "../service/workerd.ts";

export const command = defineCommand({
  usage: ["serve [--port N] [--data-dir DIR] [--host ADDRESS]"],
  description: `Runs the service on workerd until it is interrupted, and prints its address once it answers.

Every FENCEPOST_* and AWS_* variable is passed to the service. Unless FENCEPOST_ADMIN_TOKEN and FENCEPOST_SIGNING_KEY
are set, they are read from the files admin-token and signing-key in the data folder, which are made on first use.
The service speaks plain HTTP: put a proxy with TLS in front of any --host but loopback.`,
  options: {
    port: { type: "string", value: "N", default: "8787", help: "The port to listen on; 0 takes a free one" },
    host: { type: "string", value: "ADDRESS", default: "127.0.0.1", help: "The address to listen on" },
    "data-dir": { type: "string", value: "DIR", default: ".fencepost", help: "Where the service keeps its data" },
  },
  examples: ["fencepost serve --port 8787 --data-dir /var/lib/fencepost"],
  async run({ port, host, "data-dir": dataDir }, [unexpected]) {
    if (unexpected !== undefined) throw new InputError(`serve takes no argument, but was given "${unexpected}"`);
    if (!/^\d+$/.test(port) || Number(port) > 65535) throw new InputError(`--port is from 0 to 65535, not "${port}"`);
    if (host === "" || dataDir === "") throw new InputError(`${host === "" ? "--host" : "--data-dir"} is empty`);

    const folder = new DataFolder(dataDir);
    // A secret that comes from a file often ends in a newline, which no header can carry.
    const givenToken = process.env.FENCEPOST_ADMIN_TOKEN?.trim();
    const environment = {
      ...process.env,
      FENCEPOST_ADMIN_TOKEN: givenToken || folder.secret("admin-token"),
      FENCEPOST_SIGNING_KEY: process.env.FENCEPOST_SIGNING_KEY?.trim() || folder.secret("signing-key"),
    };
    const bundleFolder = dirname(realpathSync(import.meta.filename));
    const workerd = await startWorkerd({ host, port: Number(port), folder, bundleFolder, environment });

    let stopping = false;
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      process.on(signal, () => {
        stopping = true;
        workerd.stop();
      });
    }
    if (!givenToken) process.stderr.write(`The admin token is in ${join(folder.path, "admin-token")}\n`);
    process.stdout.write(`Fencepost is listening on ${workerd.url}\n`);

    const ending = await workerd.exited;
    folder.close();
    // A terminal signals the whole process group, and workerd may be the first to hear.
    if (stopping || ending === 0 || ending === "SIGINT") return 0;
    process.stderr.write(`fencepost: workerd stopped unexpectedly (${ending})\n`);
    return 1;
  },
});
