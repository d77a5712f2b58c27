/** Work that yields wherever other work could run, so that it need not hold up the event loop. */
export type Steps<T = void> = Generator<void, T>;

export function atOnce<T>(steps: Steps<T>): T {
  let step = steps.next();
  while (!step.done) step = steps.next();
  return step.value;
}
