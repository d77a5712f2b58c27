/**
 * Aborts on Ctrl-C or SIGTERM. Under npm one Ctrl-C arrives twice, so a second must not cut the clean-up short.
 * @param onHangUp what SIGHUP does, if not the same
 */
export function stopSignal(onHangUp?: () => void): AbortSignal {
  const stop = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => stop.abort());
  process.on("SIGHUP", onHangUp ?? (() => stop.abort()));
  return stop.signal;
}
