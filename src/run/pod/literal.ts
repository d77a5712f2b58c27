import { refuse } from "../request/values.ts";

/** Linux starts no program with an argument or a variable of 128 KiB. This leaves room for a variable's name. */
const MOST_BYTES = 127 * 1024;

/**
 * Escapes a container's argument or variable, so that it arrives as it is. The kubelet would expand `$(NAME)`, halve `$$`,
 * and take a character after `$` for a single byte.
 */
export function literal(text: string): string {
  if (Buffer.byteLength(text) > MOST_BYTES) refuse("an argument or a variable is larger than 127 KiB");
  return text.replace(/\$(?=[$(]|\P{ASCII})/gu, () => "$$");
}
