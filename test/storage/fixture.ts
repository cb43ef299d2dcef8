import { join } from "node:path";

/** A data folder as `serve` left it, and what the service answered just before. */
export const fixtureOf = (format) => ({
  archive: join(import.meta.dirname, `fixtures/format-${format}.tar.gz`),
  answers: join(import.meta.dirname, `fixtures/format-${format}.json`),
});

export const FIXTURE_ENV = { FENCEPOST_SIGNING_KEY: "fixture-signing-key-0123456789" };
