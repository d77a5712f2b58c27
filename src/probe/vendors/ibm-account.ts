import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import type { Variables } from "../settings.ts";
import { qrmiFields } from "./qrmi-variables.ts";
import { Fault } from "./vendor.ts";

const CLOUD_URL = "https://cloud.ibm.com";
const IAM_URL = "https://iam.cloud.ibm.com";

export interface Account {
  readonly apiKey: string;
  readonly crn: string;
  readonly apiUrl: string;
  readonly iamUrl: string;
}

const Given = z.object({
  token: z.string(),
  instance: z.string().nullish(),
  url: z.string().nullish(),
  iamUrl: z.string().optional(),
  private_endpoint: z.boolean().nullish(),
  is_default_account: z.boolean().nullish(),
});
type Given = z.infer<typeof Given>;

/** Finds the account as Qiskit Runtime does, or else as QRMI or Fluence's manifests do. */
export async function findAccount(variables: Variables): Promise<Account> {
  const given =
    fromQiskit(variables) ?? fromQrmi(variables) ?? fromFluence(variables) ?? (await saved(variables));
  if (!given) throw new Fault("credentials", "there is no IBM account; set QISKIT_IBM_TOKEN");
  const crn = given.instance ?? variables.QISKIT_IBM_INSTANCE;
  if (!crn?.startsWith("crn:"))
    throw new Fault("credentials", "set QISKIT_IBM_INSTANCE to the instance's CRN");
  const privateIam = given.private_endpoint ? IAM_URL.replace("//", "//private.") : IAM_URL;
  return {
    apiKey: given.token.trim(),
    crn: crn.trim(),
    apiUrl: apiUrl(given, crn),
    iamUrl: (given.iamUrl ?? variables.IAM_URL ?? privateIam).replace(/(\/identity\/token)?\/*$/, ""),
  };
}

function fromQiskit({ QISKIT_IBM_TOKEN: token, QISKIT_IBM_URL: url }: Variables): Given | undefined {
  return token === undefined ? undefined : { token, url };
}

function fromQrmi(variables: Variables): Given | undefined {
  const fields = ["IAM_APIKEY", "SERVICE_CRN", "ENDPOINT", "IAM_ENDPOINT"];
  const [token, instance, url, iamUrl] = qrmiFields(variables, /^.+_QRMI_IBM_Q[CR]S_(?=IAM_APIKEY$)/, fields);
  return token === undefined ? undefined : { token, instance, url, iamUrl };
}

function fromFluence({ IBM_CLOUD_TOKEN: token, IBM_CLOUD_CRN: instance }: Variables): Given | undefined {
  return token === undefined ? undefined : { token, instance };
}

/** What `QiskitRuntimeService.save_account` writes. */
async function saved({ HOME = "/" }: Variables): Promise<Given | undefined> {
  const text = await readFile(join(HOME, ".qiskit", "qiskit-ibm.json"), "utf8").catch(() => "{}");
  try {
    const accounts = z.record(z.string(), Given).parse(JSON.parse(text));
    const all = Object.values(accounts);
    return all.find((it) => it.is_default_account) ?? accounts["default-ibm-quantum-platform"] ?? all[0];
  } catch {
    throw new Fault("credentials", "~/.qiskit/qiskit-ibm.json is malformed");
  }
}

/** An account's URL is usually IBM Cloud's own, from which the instance's region leads to the API. */
function apiUrl({ url: given, private_endpoint }: Given, crn: string): string {
  const url = (given ?? CLOUD_URL).replace(/\/+$/, "");
  if (url.endsWith("/api/v1") || url.includes("experimental")) return url;
  const { protocol, hostname } = new URL(url);
  const region = crn.split(":")[5];
  const prefix = private_endpoint ? `private.${region}.` : region === "us-east" ? "" : `${region}.`;
  return `${protocol}//${prefix}quantum.${hostname}/api/v1`;
}
