import { chmodSync, mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { inspect } from "node:util";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import { bearerToken, fromServiceAccount, loadConnection } from "./kubeconfig.ts";
import { certificate, kubeconfig, scratchFolder } from "./loopback.fixture.ts";

const server = "https://127.0.0.1:1";
const SECRET = "hunter2";

let home: ReturnType<typeof scratchFolder>;
beforeEach(() => {
  home = scratchFolder();
  vi.stubEnv("HOME", home.path).stubEnv("KUBECONFIG", "").stubEnv("KUBERNETES_SERVICE_HOST", "");
});
afterEach(() => vi.unstubAllEnvs());

const tokenOf = async (user: object) =>
  bearerToken(await loadConnection(home.write("config", kubeconfig({ server }, user))));

describe("the source of a connection", () => {
  it("is the path, else $KUBECONFIG, else ~/.kube/config, and never a guess", async () => {
    const write = (name: string) => home.write(name, kubeconfig({ server: `${server}/${name}` }));
    await expect(loadConnection()).rejects.toThrow("no cluster to connect to");
    mkdirSync(join(home.path, ".kube"));
    write(".kube/config");
    expect((await loadConnection()).server).toBe(`${server}/.kube/config`);
    vi.stubEnv("KUBECONFIG", join(home.path, "env"));
    await expect(loadConnection()).rejects.toThrow("named by $KUBECONFIG, does not exist");
    write("env");
    expect((await loadConnection()).server).toBe(`${server}/env`);
    await expect(loadConnection(join(home.path, "flag"))).rejects.toThrow("flag: cannot be read (ENOENT)");
    expect((await loadConnection(write("flag"))).server).toBe(`${server}/flag`);
  });

  it("may be several files, of which the first to define a name wins", async () => {
    const first = home.write(
      "a",
      "clusters: null\nusers: [{name: ada, user: {token: a}}, {name: x, user: 3}]",
    );
    const second = home.write("b", kubeconfig({ server }, { token: "b" }));
    vi.stubEnv("KUBECONFIG", [first, join(home.path, "absent"), second].join(delimiter));
    const connection = await loadConnection();
    expect([connection.server, await bearerToken(connection)]).toEqual([server, "a"]);
  });

  it("may be a service account, whose token rotates", async () => {
    await expect(fromServiceAccount("::1", "1", home.path)).rejects.toThrow("automountServiceAccountToken");
    home.write("ca.crt", "authority");
    home.write("token", "first");
    const connection = await fromServiceAccount("::1", "1", home.path);
    home.write("token", "second\n");
    expect(connection.server).toBe("https://[::1]:1");
    expect(await connection.credentials?.()).toEqual({
      ca: "authority",
      token: "second",
      refreshAt: expect.any(Number),
    });
  });
});

describe("a bad kubeconfig", () => {
  const good = kubeconfig({ server }, { token: SECRET });

  it.for([
    ["current-context: is not set", ""],
    ["current-context: is not set", good.replace("current-context: work", "")],
    ['current-context: there is no context named "play"', good.replace("context: work", "context: play")],
    [
      'contexts[work].context.cluster: there is no cluster named "x"',
      good.replace("cluster: lab", "cluster: x"),
    ],
    ['contexts[work].context.user: there is no user named "x"', good.replace("user: ada", "user: x")],
    ["clusters[lab].cluster.server: must be", kubeconfig({})],
    ["clusters[lab].cluster.server: must be", kubeconfig({ server: `ftp://ada:${SECRET}@127.0.0.1` })],
    ["cluster.proxy-url: must be", kubeconfig({ server, "proxy-url": `ada:${SECRET}` })],
    ["cluster.certificate-authority: cannot read", kubeconfig({ server, "certificate-authority": "ca.crt" })],
    ["authority-data: holds no PEM", kubeconfig({ server, "certificate-authority-data": SECRET })],
    ["users[ada].user.tokenFile: cannot read", kubeconfig({ server }, { tokenFile: SECRET })],
    ["users[ada].user.token: Invalid input", kubeconfig({ server }, { token: [SECRET] })],
    ["users[ada].user.exec.command: ", kubeconfig({ server }, { exec: { args: [SECRET] } })],
    ["invalid YAML at line 2", `users:\n  token: ${SECRET}: x\n`],
    ["invalid YAML at line 3", `users:\n\n  token: *${SECRET}\n`],
    ["expected object", SECRET],
  ] as const)("is refused with its name and no secret: %s", async ([problem, text]) => {
    const file = home.write("config", text);
    const error = await loadConnection(file).catch((error) => error);
    expect(error.message).toContain(`kubeconfig ${file}: `);
    expect(error.message).toContain(problem);
    expect(inspect(error)).not.toContain(SECRET);
  });

  it("is refused when a certificate lacks its key", async () => {
    const user = { "client-certificate": home.write("tls.crt", certificate("ada").cert) };
    await expect(tokenOf(user)).rejects.toThrow("user.client-key: is needed");
    const key = home.write("tls.key", certificate("bob").key);
    await expect(tokenOf({ ...user, "client-key": key })).rejects.toThrow("user.client-key: is not the");
  });
});

describe("the bearer token", () => {
  const node = (script: string) => ({ exec: { command: process.execPath, args: ["-e", script] } });

  it("is absent for a user who has none", async () => {
    expect(await tokenOf({})).toBeUndefined();
  });

  it("may come from an auth provider", async () => {
    const config = { "access-token": "issued", expiry: "2999-01-01T00:00:00Z" };
    expect(await tokenOf({ "auth-provider": { name: "gcp", config } })).toBe("issued");
  }, 30_000);

  it("may come from a plugin beside the kubeconfig, which is told about the cluster", async () => {
    const script = "console.log(JSON.stringify({ status: { token: process.env.KUBERNETES_EXEC_INFO } }))";
    chmodSync(home.write("plugin", `#!${process.execPath}\n${script}`), 0o700);
    const info = await tokenOf({ exec: { command: "./plugin", provideClusterInfo: true } });
    expect(JSON.parse(info!)).toMatchObject({ kind: "ExecCredential", spec: { cluster: { server } } });
  });

  it.for([
    ["(ENOENT). Install it.", { exec: { command: "./absent", installHint: "Install it." } }],
    ["exited with 3", node("process.exit(3)")],
    ["did not print an ExecCredential", node(`console.log("${SECRET}")`)],
  ] as const)("fails, naming the plugin that %s", async ([problem, user]) => {
    const error = await tokenOf(user).catch((error) => error);
    expect(error.message).toContain("users[ada].user.exec: ");
    expect(error.message).toContain(problem);
    expect(inspect(error)).not.toContain(SECRET);
  });
});
