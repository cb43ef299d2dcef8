import { type CauseView, causeMessage, spreadReply } from "../../../../shared/alerts/cause-message.ts";
import { MAX_SEPARATE_CAUSES, nextFollowUpAt } from "../../../../shared/alerts/timing.ts";
import { type Selection, select } from "./sighting-store.ts";
import type { SlackQueue } from "./slack-queue.ts";
import type { AlertStores } from "./stores.ts";

/** Turns all the news that is due at one destination into a few queued messages. */
export class Round {
  readonly #stores: AlertStores;
  readonly #queue: SlackQueue;
  readonly #destination: string;
  readonly #threaded: boolean;
  readonly #now: number;

  constructor(stores: AlertStores, queue: SlackQueue, destination: string, now: number) {
    this.#stores = stores;
    this.#queue = queue;
    this.#destination = destination;
    this.#threaded = stores.slack.isThreaded(destination);
    this.#now = now;
  }

  /** Call this inside a transaction. */
  tell(): void {
    this.#tellOpened(select.firstSyncs(this.#destination, this.#now), "first-sync", 1);
    this.#tellOpened(select.opened(this.#destination, this.#now), "burst", MAX_SEPARATE_CAUSES);
    this.#tellResolved(select.resolved(this.#destination, this.#now));
  }

  #tellOpened(news: Selection, kind: "first-sync" | "burst", maxSeparate: number): void {
    const { sightings, messages, views } = this.#stores;
    const causes = sightings.distinct("cause", news, maxSeparate + 1);
    if (causes.length <= maxSeparate) {
      for (const cause of causes) this.#tellCause(cause, select.narrowed(news, "cause", cause));
      return;
    }
    const digest = messages.create(this.#destination, kind, null, this.#now);
    const clusters = sightings.distinct("cluster", news);
    sightings.markTold(news, digest.id);
    const payload = views.render(digest);
    if (payload) this.#queue.add(this.#destination, "post", digest.id, payload, clusters);
  }

  #tellCause(cause: string, news: Selection): void {
    const { sightings, messages, views } = this.#stores;
    const [destination, now] = [this.#destination, this.#now];
    const earlier = messages.ofCause(destination, cause);
    const message = earlier ?? messages.create(destination, "cause", cause, now);
    const clusters = sightings.distinct("cluster", news).sort();
    sightings.markTold(news, message.id);
    const quietUntil = this.#threaded ? 0 : nextFollowUpAt(message.created_at, now);
    messages.update(message.id, { told_at: now, quiet_until: quietUntil, snoozed_by: null });

    // The sightings that were just told are open, so the view exists.
    const view = views.causeIn(message, cause) as CauseView;
    if (!earlier || !this.#threaded) {
      this.#queue.add(destination, "post", message.id, causeMessage(view, earlier ? clusters : []), [
        ...view.open,
        ...view.resolved,
      ]);
      return;
    }
    const wasSnoozed = earlier.snoozed_by !== null;
    const reply = spreadReply(view, wasSnoozed ? "After the snooze, open in" : "Now open in", clusters);
    this.#queue.add(destination, "reply", message.id, { ...reply, reply_broadcast: wasSnoozed }, clusters);
    this.#queue.refresh(message.id);
  }

  /** In the thread of each message that told of them, or in one new message if there are many or no threads. */
  #tellResolved(news: Selection): void {
    const { sightings, messages, views } = this.#stores;
    const threads = sightings.distinct("message", news, MAX_SEPARATE_CAUSES + 1);
    const inThreads = this.#threaded && threads.length <= MAX_SEPARATE_CAUSES;
    for (const thread of inThreads ? threads : [null]) {
      const ended = inThreads ? select.narrowed(news, "message", thread) : news;
      const payload = views.digest("resolved", ended);
      if (payload) this.#queue.add(this.#destination, "reply", thread, payload, sightings.distinct("cluster", ended));
      if (thread === null) continue;
      messages.update(thread, { told_at: this.#now });
      this.#queue.refresh(thread);
    }
    sightings.markTold(news);
  }
}
