import { createHmac } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text as textOf } from "node:stream/consumers";

const BOT_TOKEN = "xoxb-test-token";
const SIGNING_SECRET = "test-signing-secret";

/** The most characters in the text of each kind of block or element. */
const TEXT_LIMITS = { section: 3000, header: 150, button: 75 };

export function nodesOf(value) {
  return value && typeof value === "object" ? [value, ...Object.values(value).flatMap(nodesOf)] : [];
}

/** All that a reader sees of a message. */
export const wordsOf = ({ blocks }) =>
  nodesOf(blocks)
    .flatMap(({ text }) => (typeof text === "string" ? text : []))
    .join("\n");

export const buttonsOf = ({ blocks }) => nodesOf(blocks).filter(({ type }) => type === "button");

/** The error code with which Slack refuses a message for its form or its size. */
export function faultOf({ text, blocks = [] }) {
  if (!text) return "no_text";
  if (text.length > 4000) return "msg_too_long";
  if (JSON.stringify(blocks).length > 13_000) return "msg_blocks_too_long";
  const isInvalid = ({ type, text, value, elements, confirm }) =>
    (["plain_text", "mrkdwn"].includes(type) && (text.length < 1 || text.length > 3000 || !text.isWellFormed())) ||
    (type in TEXT_LIMITS && text.text.length > TEXT_LIMITS[type]) ||
    (["header", "button"].includes(type) && text.type !== "plain_text") ||
    (type === "button" &&
      (value.length > 2000 || confirm?.title.text.length > 100 || confirm?.text.text.length > 300)) ||
    (elements && (elements.length < 1 || elements.length > (type === "context" ? 10 : 25)));
  return blocks.length > 50 || nodesOf(blocks).some(isInvalid) ? "invalid_blocks" : undefined;
}

/**
 * Slack on loopback: incoming webhooks at `/services/NAME`, and three methods of the Web API. It refuses what Slack's
 * documents say that Slack refuses, and allows no bursts. `intercept(channel)` may answer `{status, error, retryAfter}`
 * in its place, or a promise that never settles.
 */
export async function startSlack() {
  const postedAt = new Map();
  let updatedAt = [];
  const slack = {
    intercept: undefined,
    /** As they stand now. A webhook's `channel` is its name, and each has the `edits` made to it. */
    messages: [],
    ephemeral: [],
    /** `{channel, error, time}` for each request that was refused. */
    refused: [],
    topLevel: (channel) =>
      slack.messages.filter((sent) => !sent.thread_ts && (channel ?? sent.channel) === sent.channel),
    threadOf: ({ ts }) => slack.messages.filter(({ thread_ts }) => thread_ts === ts),
    webhook: (name) => `${url}/services/${name}`,
    botEnv: (channel) => ({
      FENCEPOST_SLACK_API_URL: `${url}/api`,
      FENCEPOST_SLACK_BOT_TOKEN: BOT_TOKEN,
      FENCEPOST_SLACK_SIGNING_SECRET: SIGNING_SECRET,
      FENCEPOST_SLACK_CHANNEL: channel,
    }),
    stop: () => server.close().closeAllConnections(),
  };
  const idOf = (channel) => (channel.startsWith("#") ? `C${channel.slice(1).toUpperCase()}` : channel);
  const limited = { status: 429, error: "ratelimited", retryAfter: 1 };

  function post(channel, body) {
    if (Date.now() - postedAt.get(channel) < 1000) return limited;
    postedAt.set(channel, Date.now());
    const ts = `1700000000.${String(slack.messages.length + 1).padStart(6, "0")}`;
    slack.messages.push({ ...body, channel, ts, edits: 0, time: Date.now() });
    return { channel, ts };
  }

  function update({ channel, ts, text, blocks }) {
    updatedAt = updatedAt.filter((time) => time > Date.now() - 60_000);
    if (updatedAt.length >= 50) return limited;
    updatedAt.push(Date.now());
    // Unlike a post, an update takes no channel's name.
    const earlier = slack.messages.find((sent) => sent.ts === ts && sent.channel === channel);
    if (!earlier) return { error: "message_not_found" };
    Object.assign(earlier, { text, blocks, edits: earlier.edits + 1 });
    return { channel, ts };
  }

  function carryOut(method, channel, body, headers) {
    if (method !== "webhook" && headers.authorization !== `Bearer ${BOT_TOKEN}`) return { error: "invalid_auth" };
    if (faultOf(body)) return { status: method === "webhook" ? 400 : 200, error: faultOf(body) };
    if (method === "chat.update") return update(body);
    if (method !== "chat.postEphemeral") return post(channel, body);
    slack.ephemeral.push(body);
    return {};
  }

  const server = createServer(async (request, response) => {
    const body = JSON.parse(await textOf(request).catch(() => "null"));
    if (!body) return;
    const [, kind, name] = request.url.split("/");
    const [method, channel] = kind === "api" ? [name, idOf(body.channel)] : ["webhook", name];
    const outcome = (await slack.intercept?.(channel)) || carryOut(method, channel, body, request.headers);
    const { status = 200, retryAfter, error, ...posted } = outcome;
    if (error) slack.refused.push({ channel, error, time: Date.now() });
    response.writeHead(status, retryAfter ? { "retry-after": retryAfter } : {});
    response.end(method === "webhook" ? (error ?? "ok") : JSON.stringify({ ok: !error, error, ...posted }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return slack;
}

let presses = 0;

/** What Slack says when a member presses one of a message's buttons. */
export function interactionOf(message, button, member) {
  const { action_id, value } = buttonsOf(message).find((candidate) => candidate.action_id === button);
  const actions = [{ type: "button", action_id, value, action_ts: String(++presses) }];
  return { type: "block_actions", user: { id: member }, channel: { id: message.channel }, actions };
}

/** The request that carries an interaction, as `service.request` takes it. */
export function signed(interaction, { secret = SIGNING_SECRET, time = Date.now() } = {}) {
  const body = String(new URLSearchParams({ payload: JSON.stringify(interaction) }));
  const timestamp = String(Math.floor(time / 1000));
  const signature = `v0=${createHmac("sha256", secret).update(`v0:${timestamp}:${body}`).digest("hex")}`;
  return { body, token: null, headers: { "x-slack-request-timestamp": timestamp, "x-slack-signature": signature } };
}
