import { InputError, LimitError, messageOf } from "../../../shared/errors.ts";
import { MAX_BATCH_BYTES } from "../../../shared/protocol/wire.ts";
import { Problem } from "../problem.ts";

/** The text of a forwarder's post, plain or gzip. Reading stops as soon as it passes the limit. */
export async function readForwarderBody(request: Request): Promise<string> {
  const encoding = request.headers.get("content-encoding") ?? "identity";
  if (encoding !== "identity" && encoding !== "gzip") throw new Problem(415, "The only content encoding is gzip.");
  const tooLarge = new LimitError(`The body is over the limit of ${MAX_BATCH_BYTES} bytes, decompressed.`);
  const length = Number(request.headers.get("content-length") ?? Number.NaN);
  if (length > MAX_BATCH_BYTES) throw tooLarge;
  if (!request.body || (encoding === "identity" && length >= 0)) return request.text();

  const chunks: Uint8Array[] = [];
  let bytes = 0;
  try {
    const stream = encoding === "gzip" ? request.body.pipeThrough(new DecompressionStream("gzip")) : request.body;
    for await (const chunk of stream) {
      bytes += chunk.length;
      if (bytes > MAX_BATCH_BYTES) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new InputError(`The body cannot be read: ${messageOf(error)}`);
  }
  if (bytes > MAX_BATCH_BYTES) throw tooLarge;
  return new Blob(chunks).text();
}
