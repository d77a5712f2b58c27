/** Aborts on Ctrl-C or SIGTERM. Under npm one Ctrl-C arrives twice, so a second must not cut the clean-up short. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, () => stop.abort());
  return stop.signal;
}
