import { MINUTE } from "../core/base/duration.ts";

const KIB = 1024;

/** Each of these is stated in docs/reference/hub.md. */
export const MOST = {
  clusters: 1000,
  tokens: 1000,
  namespacesPerToken: 100,
  stateBytes: 1024 * KIB,
  submissionBytes: 256 * KIB,
  /** Of any other body. */
  bodyBytes: 16 * KIB,
  /** A job's attributes, shapes and selection, which stay in memory until it ends. */
  termsBytes: 16 * KIB,
  claimsPerJob: 32,
  levels: 32,
  waitingPerSubmitter: 10_000,
  unfinished: 100_000,
  messageCharacters: 1024,
  page: 1000,
  jobsPerTake: 100,
  pollMs: MINUTE,
  pollsPerCluster: 4,
  /** From one caller, in 10 seconds. */
  requests: 20_000,
  /** Requests that wait for a commit. */
  backlog: 4096,
  decisionsPerJob: 8,
  withdrawalsPerJob: 3,

  rules: 8,
  expressionCharacters: 2048,
  expressionNodes: 256,
  /** For all of a job's expressions together, on one cluster. */
  expressionSteps: 10_000,

  nodes: 20_000,
  resources: 64,
  flavors: 64,
  /** A plan with more is not read, since booking takes time by the square. */
  bookingsPerNode: 2000,
  /** Waiting jobs that are played out on a cluster's plan. */
  forecastJobs: 256,

  /** A step is about one look at one resource of one node. These are for one question about a shape on one cluster. */
  stepsPerQuestion: 1_000_000,
  /** For all the questions of one decision. */
  stepsPerDecision: 4_000_000,
  /** For playing out the line of one report. */
  stepsPerForecast: 2_000_000,
  /** What a request may cost before it counts towards the next two, which are for one cluster or submitter. */
  freeSteps: 10_000,
  stepsPerSecond: 1_000_000,
  stepsInBurst: 10_000_000,
} as const;
