const BLOCK_BYTES = 64;

const rotate = (word: number, bits: number): number => (word << bits) | (word >>> (32 - bits));

function mix(round: number, b: number, c: number, d: number): number {
  if (round < 20) return ((b & c) | (~b & d)) + 0x5a827999;
  if (round < 40) return (b ^ c ^ d) + 0x6ed9eba1;
  if (round < 60) return ((b & c) | (b & d) | (c & d)) + 0x8f1bbcdc;
  return (b ^ c ^ d) + 0xca62c1d6;
}

function padded(text: string): DataView {
  const message = new TextEncoder().encode(text);
  const bytes = new Uint8Array(Math.ceil((message.length + 9) / BLOCK_BYTES) * BLOCK_BYTES);
  bytes.set(message);
  bytes[message.length] = 0x80;
  const view = new DataView(bytes.buffer);
  view.setBigUint64(bytes.length - 8, BigInt(message.length * 8));
  return view;
}

/** SHA-1 (FIPS 180-4) in hex, for a label that ZMON's adapter expects. Web Crypto has it only as a promise. */
export function sha1(text: string): string {
  const message = padded(text);
  const schedule = new DataView(new ArrayBuffer(80 * 4));
  const word = (round: number): number => schedule.getInt32(round * 4);
  let state: [number, number, number, number, number] = [0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0];
  for (let block = 0; block < message.byteLength; block += BLOCK_BYTES) {
    let [a, b, c, d, e] = state;
    for (let round = 0; round < 80; round++) {
      const next =
        round < 16
          ? message.getInt32(block + round * 4)
          : rotate(word(round - 3) ^ word(round - 8) ^ word(round - 14) ^ word(round - 16), 1);
      schedule.setInt32(round * 4, next);
      [a, b, c, d, e] = [(rotate(a, 5) + mix(round, b, c, d) + e + next) | 0, a, rotate(b, 30), c, d];
    }
    state = [(state[0] + a) | 0, (state[1] + b) | 0, (state[2] + c) | 0, (state[3] + d) | 0, (state[4] + e) | 0];
  }
  return state.map((part) => (part >>> 0).toString(16).padStart(8, "0")).join("");
}
