import { type AddressInfo, isIPv6 } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import type { Candidate } from "../store/election.ts";
import type { ApiCertificate } from "./certificate.ts";

/** An origin and nothing more, or nothing. */
export function parseOrigin(text: string): string | undefined {
  const url = URL.parse(text);
  return url && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/` ? url.origin : undefined;
}

/** Where other hosts can reach a listener. For one on every interface, that is the first outward one. */
export function originOf(
  { address, port }: AddressInfo,
  secure: boolean,
  interfaces = networkInterfaces(),
): string {
  const outward = Object.values(interfaces)
    .flatMap((each) => each ?? [])
    .filter(({ internal, scopeid }) => !internal && !scopeid);
  const ipv4 = outward.find(({ family }) => family === "IPv4");
  const wildcards: Record<string, string> = {
    "0.0.0.0": ipv4?.address ?? "127.0.0.1",
    "::": (ipv4 ?? outward[0])?.address ?? "::1",
  };
  const host = wildcards[address] ?? address;
  return `${secure ? "https" : "http"}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** How a replica with this listener stands for election. */
export function candidateAt(bound: AddressInfo, advertise?: string, certificate?: ApiCertificate): Candidate {
  return {
    seat: `${hostname()} ${bound.address} ${bound.port}`,
    url: advertise ?? originOf(bound, certificate !== undefined),
    certificates: certificate?.published ?? [],
  };
}
