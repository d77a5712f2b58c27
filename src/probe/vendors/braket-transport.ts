import type { Network } from "./network.ts";
import { CALL_TIMEOUT_MS } from "./vendor.ts";

/** A signed request, as the AWS SDK hands it over. */
interface AwsRequest {
  readonly method: string;
  readonly protocol: string;
  readonly hostname: string;
  readonly port?: number;
  readonly path: string;
  readonly query?: Readonly<Record<string, string | string[] | null>>;
  readonly headers: Record<string, string>;
  readonly body?: string | Uint8Array;
}

/** The AWS SDK's own handler knows no proxy. The SDK also asks STS for a role's keys through this one. */
export function requestHandler(network: Network) {
  return {
    async handle(request: AwsRequest, options: { abortSignal?: unknown } = {}) {
      const { method, protocol, hostname, port, path, query = {}, headers, body } = request;
      const pairs = Object.entries(query).flatMap(([name, values]) =>
        [values ?? ""].flat().map((value) => `${encodeURIComponent(name)}=${encodeURIComponent(value)}`),
      );
      const url = `${protocol}//${hostname}${port ? `:${port}` : ""}${path}${pairs.length > 0 ? "?" : ""}${pairs.join("&")}`;
      const signal = options.abortSignal ?? AbortSignal.timeout(CALL_TIMEOUT_MS);
      const reply = await network.request(url, { method, headers: { ...headers }, body, signal });
      return { response: { statusCode: reply.statusCode, headers: reply.headers, body: reply.body } };
    },
  };
}
