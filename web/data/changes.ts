import { createParser } from "eventsource-parser";
import { useEffect, useState } from "preact/hooks";
import { SECOND } from "../../src/core/base/duration.ts";
import { Cell } from "./cell.ts";
import { ApiError, send } from "./request.ts";

const RETRY_MS = 2 * SECOND;
const FORBIDDEN_RETRY_MS = 60 * SECOND;
/** The server speaks every two seconds, so it has hung, or the connection has died unnoticed. */
const LONGEST_SILENCE_MS = 5 * SECOND;

/** Rises whenever what is shown may be out of date. */
export const changes = new Cell(0);

export function noteChange(): void {
  changes.set(changes.value + 1);
}

/** Rises when the server answers again after it had stopped. */
export const recoveries = new Cell(0);

/** `polling`: the viewer may not watch. */
export type Liveness = "connecting" | "live" | "polling" | "lost";

/** Follows the event stream. `EventSource` would not do, as it cannot send a token. */
export function useEvents(path: string): Liveness {
  const [liveness, setLiveness] = useState<Liveness>("connecting");
  const visible = useVisible();
  useEffect(() => {
    // A browser has six connections for a server, so streams in hidden tabs would starve the one in view.
    if (!visible) return;
    const stop = new AbortController();
    void follow(path, stop.signal, setLiveness);
    return () => stop.abort();
  }, [path, visible]);
  return liveness;
}

export function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  return visible;
}

async function follow(path: string, stop: AbortSignal, tell: (liveness: Liveness) => void): Promise<void> {
  let lost = false;
  const onOpen = (): void => {
    tell("live");
    if (lost) recoveries.set(recoveries.value + 1);
  };
  while (!stop.aborted) {
    const error = await read(path, stop, onOpen).catch((error: unknown) => error);
    if (stop.aborted) return;
    const forbidden = error instanceof ApiError && error.status === 403;
    lost = !forbidden;
    tell(forbidden ? "polling" : "lost");
    // Each panel then finds out for itself whether it is stale.
    if (!forbidden) noteChange();
    await new Promise((resolve) => setTimeout(resolve, forbidden ? FORBIDDEN_RETRY_MS : RETRY_MS));
  }
}

async function read(path: string, stop: AbortSignal, onOpen: () => void): Promise<void> {
  const silence = new AbortController();
  const inTime = <T>(reply: Promise<T>): Promise<T> => {
    const timer = setTimeout(() => silence.abort(), LONGEST_SILENCE_MS);
    return reply.finally(() => clearTimeout(timer));
  };
  const response = await inTime(send(path, { signal: AbortSignal.any([stop, silence.signal]) }));
  onOpen();
  // Nothing is replayed, so whatever was read before now may have missed a change.
  noteChange();
  const parser = createParser({ onEvent: noteChange });
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  for (;;) {
    const { done, value } = await inTime(reader.read());
    if (done) return;
    parser.feed(value);
  }
}
