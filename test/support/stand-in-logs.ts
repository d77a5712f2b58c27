import type { ServerResponse } from "node:http";
import { certificate, serve } from "../../src/kube/client/loopback.fixture.ts";
import type { Site } from "./site.ts";

/** Serves the kubelet's `/containerLogs` for every node of a site, until the test ends. Each log begins with a greeting. */
export async function playLogs(site: Site) {
  const logs = new Map<string, string[]>();
  const followers = new Map<ServerResponse, string>();
  const stamped = (text: string): string => `${new Date().toISOString().replace("Z", "000000Z")} ${text}\n`;
  const logOf = (pod: string): string[] =>
    logs.get(pod) ?? logs.set(pod, [stamped(`hello from ${pod}`)]).get(pod) ?? [];
  const { port } = await serve({
    tls: certificate("kubelet"),
    handle({ request, response, query: { follow, sinceTime, tailLines, timestamps } }) {
      const pod = request.url?.split("/")[3] ?? "";
      const lines = logOf(pod)
        .slice(tailLines ? logOf(pod).length - Number(tailLines) : 0)
        .filter((line) => !sinceTime || Date.parse(line.split(" ")[0] ?? "") >= Date.parse(sinceTime));
      response
        .writeHead(200)
        .write(lines.map((line) => (timestamps ? line : line.replace(/^\S+ /, ""))).join(""));
      if (follow === "true") followers.set(response, pod);
      else response.end();
    },
  });
  const status = {
    addresses: [{ type: "InternalIP", address: "127.0.0.1" }],
    daemonEndpoints: { kubeletEndpoint: { Port: port } },
  };
  const { items } = await site.client.get<{ items: { metadata: { name: string } }[] }>("/api/v1/nodes");
  for (const { metadata } of items)
    await site.client.patch(`/api/v1/nodes/${metadata.name}/status`, { status });

  return {
    print(pod: string, text: string): void {
      const line = stamped(text);
      logOf(pod).push(line);
      for (const [response, followed] of followers) if (followed === pod) response.write(line);
    },
    breakStreams(): void {
      for (const response of followers.keys()) response.destroy();
      followers.clear();
    },
  };
}
