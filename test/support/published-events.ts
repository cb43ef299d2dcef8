import { readFileSync } from "node:fs";
import { expect } from "vitest";
import * as z from "zod";
import { EVENT_SCHEMA_FOLDER, eventSchemaFile } from "../../infra/event-schemas.ts";

/** Holds an event to the JSON Schema that consumers are given. */
export function expectPublishedForm(type, detail) {
  const schema = JSON.parse(readFileSync(new URL(eventSchemaFile(type), EVENT_SCHEMA_FOLDER), "utf8"));
  expect(z.fromJSONSchema(schema).safeParse(detail).error, type).toBeUndefined();
}
