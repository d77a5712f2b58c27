/** A host with several addresses fails with an AggregateError, which has only a code. */
export function causeOf(error: unknown): string {
  const { code, message } = error as Error & { code?: string };
  return message || String(code);
}
