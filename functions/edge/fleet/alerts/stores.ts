import { Slack } from "../../sinks/slack.ts";
import type { Fleet } from "../feature.ts";
import { MessageStore } from "./message-store.ts";
import { SightingStore } from "./sighting-store.ts";
import { Views } from "./views.ts";

/** What the alert features share. None of it keeps anything in memory. */
export interface AlertStores {
  slack: Slack;
  sightings: SightingStore;
  messages: MessageStore;
  views: Views;
}

export function alertStores({ database, env }: Fleet): AlertStores {
  const slack = new Slack(env);
  return {
    slack,
    sightings: new SightingStore(database),
    messages: new MessageStore(database),
    views: new Views(database, slack),
  };
}
