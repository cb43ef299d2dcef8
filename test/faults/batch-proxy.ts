import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";

/**
 * An HTTP proxy before the service. While `tamper(batch, deliver)` is set, it decides what becomes of each batch: it
 * calls `deliver` as often and as late as it likes, perhaps with another batch, and gives the `{status, headers, body}` to answer with, or nothing to
 * drop the connection.
 */
export async function startBatchProxy(url) {
  async function pass({ method, url: path, headers: { authorization } }, message) {
    const sent = request(url + path, { method, headers: { authorization }, agent: false }).end(JSON.stringify(message));
    const [answer] = await once(
      sent.on("error", () => undefined),
      "response",
    );
    return { status: answer.statusCode, headers: answer.headers, body: await buffer(answer) };
  }

  const server = createServer(async (incoming, response) => {
    const bytes = await buffer(incoming).catch(() => undefined);
    if (!bytes) return;
    const message = JSON.parse(incoming.headers["content-encoding"] === "gzip" ? gunzipSync(bytes) : bytes);
    const deliver = (sent = message) => pass(incoming, sent).catch(() => undefined);
    const answer = await (proxy.tamper && incoming.url.endsWith("/events")
      ? proxy.tamper(message, deliver)
      : deliver());
    if (answer) response.writeHead(answer.status, answer.headers).end(answer.body);
    else response.destroy();
  });
  server.on("upgrade", ({ url: path, headers }, near) => {
    const far = connect(Number(new URL(url).port), "127.0.0.1");
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    far.write(`GET ${path} HTTP/1.1\r\n${lines.join("")}\r\n`);
    near.on("error", () => far.destroy()).pipe(far);
    far.on("error", () => near.destroy()).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const proxy = {
    url: `http://127.0.0.1:${server.address().port}`,
    tamper: undefined,
    stop: () => server.close().closeAllConnections(),
  };
  return proxy;
}
