import * as z from "zod";
import { BUS_SCHEMA_VERSION, BUS_SOURCE } from "./bus-events.ts";
import { timeSchema } from "./findings.ts";

/** What `fencepost sinks test` sends. It has a type of its own, so that no consumer takes it for a finding. */
export const SINK_TEST = "Sink Test";

export const sinkTestSchema = z.object({
  schemaVersion: z.literal(BUS_SCHEMA_VERSION),
  eventId: z.string(),
  time: timeSchema,
});

/** All that a sink needs to know of an event. */
export interface OutgoingEvent {
  type: string;
  detail: { eventId: string; time: string; cluster?: string };
}

/** `Finding Opened` is `dev.fencepost.finding.opened.v1`. */
export function cloudEventType(type: string): string {
  return `dev.fencepost.${type.toLowerCase().replaceAll(" ", ".")}.v${BUS_SCHEMA_VERSION}`;
}

/** In the JSON format of CloudEvents 1.0. */
export function cloudEventOf({ type, detail }: OutgoingEvent): object {
  return {
    specversion: "1.0",
    id: detail.eventId,
    source: BUS_SOURCE,
    type: cloudEventType(type),
    subject: detail.cluster,
    time: detail.time,
    datacontenttype: "application/json",
    data: detail,
  };
}
