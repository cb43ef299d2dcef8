import { Alerts } from "./alerts.ts";
import { BACKLOG_TABLES, Backlogs } from "./backlogs.ts";
import { MESSAGE_TABLES } from "./message-store.ts";
import { SIGHTING_TABLES } from "./sighting-store.ts";
import { PRESS_TABLES, SlackButtons } from "./slack-buttons.ts";
import { SLACK_QUEUE_TABLES, SlackQueue } from "./slack-queue.ts";
import { SLACK_UNDELIVERED_TABLES, SlackUndelivered } from "./slack-undelivered.ts";

export const alertFeatures = {
  alerts: Alerts,
  slackQueue: SlackQueue,
  slackUndelivered: SlackUndelivered,
  slackButtons: SlackButtons,
  backlogs: Backlogs,
};

export const ALERT_TABLES: readonly string[] = [
  SIGHTING_TABLES,
  MESSAGE_TABLES,
  SLACK_QUEUE_TABLES,
  SLACK_UNDELIVERED_TABLES,
  PRESS_TABLES,
  BACKLOG_TABLES,
];
