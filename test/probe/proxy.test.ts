import { request as forward } from "node:http";
import { connect } from "node:net";
import { expect, test } from "vitest";
import { certificate, type Exchange, serve } from "../../src/kube/client/loopback.fixture.ts";
import type { Report } from "../../src/probe/report.ts";
import { podWithVendors, VENDORS } from "./vendors.ts";

const seen = ({ tasks }: Report) => tasks.every(({ resultUri }) => resultUri);
const portOf = (url: string) => new URL(url).port;

function relay({ request, response }: Exchange, port: string, path = request.url): void {
  const { method, headers } = request;
  const outgoing = forward({ host: "127.0.0.1", port, path, method, headers, agent: false }, (reply) =>
    reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
  );
  request.pipe(outgoing.on("error", () => response.destroy()));
}

/** It notes the port of each request and tunnel, and reaches nothing but loopback. */
async function serveProxy() {
  const ports = new Set<string>();
  const logins = new Set<string | undefined>();
  const { url, server } = await serve({
    handle(exchange) {
      const { port, pathname, search } = new URL(exchange.request.url!);
      ports.add(port);
      relay(exchange, port, pathname + search);
    },
  });
  server.on("connect", (request, socket) => {
    const port = portOf(`http://${request.url}`);
    ports.add(port);
    logins.add(request.headers["proxy-authorization"]);
    const target = connect(Number(port), "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    for (const end of [socket, target]) end.on("error", () => {});
    socket.pipe(target).pipe(socket);
  });
  return { url, ports, logins };
}

test.each([false, true])(
  "every vendor is reached through HTTP_PROXY, and Berth never (NO_PROXY: %s)",
  async (except) => {
    const proxy = await serveProxy();
    const { pod, fakes, env, own } = await podWithVendors();
    for (const [vendor] of VENDORS) own(vendor);
    await pod.start({ ...env, HTTP_PROXY: proxy.url, NO_PROXY: except ? "127.0.0.0/8" : "" });
    await pod.reported(seen);
    const urls = [pod.braket.url, pod.ibm.env.IAM_URL, ...Object.values(fakes).map(({ url }) => url)];
    expect(proxy.ports).toEqual(new Set(except ? [] : urls.map(portOf)));
  },
);

test("HTTPS goes through a tunnel, with the proxy's password and the SDK's authorities", async () => {
  const proxy = await serveProxy();
  const tls = certificate("vendor");
  const { pod, fakes, env, own } = await podWithVendors();
  const overTls = (url: string) => serve({ tls, handle: (exchange) => relay(exchange, portOf(url)) });
  const [braket, iqm] = [await overTls(pod.braket.url), await overTls(fakes.iqm.url)];
  own("braket");
  own("iqm");
  await pod.start({
    ...env,
    BRAKET_ENDPOINT: braket.url,
    IQM_SERVER_URL: iqm.url,
    HTTPS_PROXY: proxy.url.replace("//", "//lab:p%40ss@"),
    REQUESTS_CA_BUNDLE: pod.folder.write("ca.pem", tls.cert),
  });
  await pod.reported(seen);
  expect(proxy.ports).toEqual(new Set([braket.url, iqm.url].map(portOf)));
  expect(proxy.logins).toEqual(new Set([`Basic ${btoa("lab:p@ss")}`]));
});
