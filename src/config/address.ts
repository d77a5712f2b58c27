export const ADDRESS_RULE = "must be written as HOST:PORT";

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** With no host, every interface. */
export function parseAddress(text: string): Address | undefined {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535) return undefined;
  return { host: bracketed ?? (plain || "0.0.0.0"), port: Number(port) };
}
