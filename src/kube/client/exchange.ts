import type { Dispatcher } from "undici";
import { formatDuration } from "../../core/base/duration.ts";

export interface Answer {
  readonly status: number;
  readonly retryAfter: unknown;
  readonly text: string;
}

/**
 * One request and its whole reply. undici's `request` would make a stream for each, which is much of what a binding
 * costs, and its timeouts leave out the wait for a free connection, and a reply that trickles.
 */
export function exchange(
  pool: Dispatcher,
  request: Dispatcher.DispatchOptions,
  timeoutMs: number,
): Promise<Answer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let status = 0;
    let retryAfter: unknown;
    let underWay: Dispatcher.DispatchController | undefined;
    let overdue: Error | undefined;
    const timer = setTimeout(() => {
      overdue = new Error(`${request.method} ${request.path}: no reply within ${formatDuration(timeoutMs)}`);
      reject(overdue);
      underWay?.abort(overdue);
    }, timeoutMs);

    pool.dispatch(request, {
      onRequestStart(controller) {
        underWay = controller;
        if (overdue) controller.abort(overdue);
      },
      onResponseStart(_controller, statusCode, headers) {
        status = statusCode;
        retryAfter = headers["retry-after"];
      },
      onResponseData: (_controller, chunk) => void chunks.push(chunk),
      onResponseEnd() {
        clearTimeout(timer);
        resolve({ status, retryAfter, text: Buffer.concat(chunks).toString() });
      },
      onResponseError(_controller, error) {
        clearTimeout(timer);
        reject(error);
      },
    });
  });
}
