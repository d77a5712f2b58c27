import { readFileSync } from "node:fs";
import { BlockList, isIP } from "node:net";
import { rootCertificates } from "node:tls";
import { Agent, type Dispatcher, ProxyAgent, request } from "undici";
import { ensure } from "../../core/base/collections.ts";
import type { Variables } from "../settings.ts";

/** Where the SDKs, and Node, are told of the authority of a proxy that opens TLS. */
const CA_VARIABLES = [
  "AWS_CA_BUNDLE",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "SSL_CERT_FILE",
  "NODE_EXTRA_CA_CERTS",
];

type Options = Pick<Dispatcher.RequestOptions, "method" | "headers" | "body" | "signal">;

/** Reaches vendors by the route that the application's SDK takes. It follows no redirect, which could carry a key elsewhere. */
export class Network {
  readonly #variables: Variables;
  readonly #agents = new Map<string | undefined, Dispatcher>();

  constructor(variables: Variables) {
    this.#variables = variables;
  }

  async request(url: string, options: Options): Promise<Dispatcher.ResponseData> {
    const proxy = proxyFor(new URL(url), this.#variables);
    return request(url, { ...options, dispatcher: ensure(this.#agents, proxy, () => this.#agent(proxy)) });
  }

  #agent(uri: string | undefined): Dispatcher {
    const bundles = CA_VARIABLES.flatMap((name) => readBundle(this.#variables[name]));
    const tls = bundles.length > 0 ? { ca: [...rootCertificates, ...bundles] } : {};
    if (uri === undefined) return new Agent({ connect: tls });
    // Many proxies allow a tunnel only to port 443, so plain HTTP goes without one.
    return new ProxyAgent({ uri, proxyTunnel: false, requestTls: tls, proxyTls: tls });
  }
}

/**
 * Python's rules, which undici's own differ from: HTTPS never takes `HTTP_PROXY`, a proxy needs no scheme, and
 * `NO_PROXY` may hold ranges of addresses.
 */
export function proxyFor(url: URL, variables: Variables): string | undefined {
  const read = (name: string) => variables[name] ?? variables[name.toUpperCase()];
  const proxy = read(`${url.protocol.slice(0, -1)}_proxy`) ?? read("all_proxy");
  const exceptions = (read("no_proxy") ?? "").toLowerCase().split(",");
  if (proxy === undefined || exceptions.some((entry) => covers(entry.trim(), url))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

function covers(entry: string, url: URL): boolean {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const [, network = "", bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (isIP(network) === 4 && Number(bits) <= 32) {
    const range = new BlockList();
    range.addSubnet(network, Number(bits));
    return range.check(host);
  }
  const suffix = `.${entry.replace(/^\.+/, "")}`;
  return entry === "*" || [host, url.host].some((name) => `.${name}`.endsWith(suffix));
}

/** A file of the application's image is not there for the probe. */
function readBundle(path: string | undefined): string[] {
  try {
    return path === undefined ? [] : [readFileSync(path, "utf8")];
  } catch {
    return [];
  }
}
