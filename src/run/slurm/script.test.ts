import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { made, NOW, script } from "../run.fixture.ts";
import { beginTime } from "./formats.ts";
import { commandsOf } from "./shell-syntax.ts";

const GPU = "nvidia.com/gpu";

describe("directives", () => {
  test.each([
    ["--time=30", "30m"],
    ["-t 1:30", "2m"],
    ["-t1:30:00", "1h30m"],
    ["--time 2-12 # a comment", "2d12h"],
    ['--time="1-0:30"', "1d30m"],
    ["--time=0-00:00:01", "1m"],
    ["--time=0", undefined],
    ["-t 5 --time=UNLIMITED", undefined],
  ])("%s is a limit of %s", (directive, limit) => {
    expect(made(script([directive])).marks["berth.dev/time-limit"]).toBe(limit);
  });

  test.each([
    [["-N2", "--gpus=8"], "srun x", 2, { cpu: "1", [GPU]: "4" }],
    [
      ["-N 2-4", "--gres=gpu:8", "-c 16", "--mem=64gb"],
      "srun x",
      2,
      { cpu: "16", memory: "64Gi", [GPU]: "8" },
    ],
    [
      ["--gres=gpu", "--cpus-per-gpu=8", "--mem-per-gpu=1500"],
      "x",
      1,
      { cpu: "8", memory: "1500Mi", [GPU]: "1" },
    ],
    [
      ["-n 4", "-c 2", "--mem-per-cpu=1G", "--gpus-per-task=1"],
      "mpirun x",
      1,
      { cpu: "8", memory: "8Gi", [GPU]: "4" },
    ],
    [["-n 4", "--gpus-per-task=1"], "srun x", 4, { cpu: "1", [GPU]: "1" }],
    [["-n 2"], "srun -n1 x & srun --ntasks 1 y & wait", 1, { cpu: "2" }],
    [["--ntasks-per-n=3", "--tmp=2G"], "x", 1, { cpu: "3", "ephemeral-storage": "2048Mi" }],
  ])("%j with %s is %i pods", (directives, body, pods, requests) => {
    const result = made(script(directives, body));
    expect([result.job.spec.completions, result.requests]).toEqual([pods, requests]);
  });

  test("flags go before them, and a job's GPUs are shared by the nodes that the flag gives", () => {
    const { job, marks, requests } = made(script(["-N2", "-G 8", "-t 5", "-J x"], "srun x"), {
      nodes: "4",
      time: "1h",
      name: "y",
    });
    expect([job.metadata.name, marks["berth.dev/time-limit"], requests[GPU]]).toEqual(["y", "1h", "2"]);
  });

  test("Slurm's variables say what the flags have made of the directives", () => {
    const text = script(["-c 16", "--mem-per-cpu=1G", "--gpus-per-node=8"]);
    expect(made(text).env).toMatchObject({ SLURM_CPUS_PER_TASK: "16", SLURM_GPUS_PER_NODE: "8" });
    const { env, requests } = made(text, { cpus: "4", gpus: "1" });
    expect([env.SLURM_CPUS_PER_TASK, env.SLURM_GPUS_PER_NODE, requests.memory]).toEqual(["4", "1", "4Gi"]);
  });

  test("a job's name is made fit for Kubernetes, and one without a name is named after its file", () => {
    expect(made(script(["-J '3D Train_v1.2'"])).request).toMatchObject({
      name: "job-3d-train-v1-2",
      uniqueName: "job-3d-train-v1-2-1i3v9",
    });
    expect(made(script([`-J ${"a".repeat(80)}`])).request.uniqueName).toHaveLength(57);
    expect(made(script([])).request.name).toBe("my-job-1i3v9");
  });

  test("dependencies, licences, signals and exported variables", () => {
    const { marks, pod, env } = made(
      script([
        "-d afterok:a:b,afternotok:c,d",
        "-L matlab:2",
        "-t 10",
        "--signal=B:SIGUSR1@90",
        "--export=ALL,TOKEN,A=$HOME",
      ]),
    );
    expect(marks).toMatchObject({
      "berth.dev/after": "a,b,failed:c,any:d",
      "berth.dev/group-resources": "matlab=2",
      "berth.dev/notice": "1m30s",
    });
    expect([pod.terminationGracePeriodSeconds, env.TOKEN, env.A]).toEqual([90, "secret", "$HOME"]);
  });

  test.each([
    ["now+90", new Date(NOW + 90_000)],
    ["now+1hour", new Date(2027, 0, 15, 10, 30)],
    ["09:00", new Date(2027, 0, 16, 9)],
    ["noon", new Date(2027, 0, 15, 12)],
    ["tomorrow", new Date(2027, 0, 16)],
    ["2027-02-01T08:15", new Date(2027, 1, 1, 8, 15)],
  ])("--begin=%s is in the submitter's zone", (text, time) => {
    expect(beginTime(text, NOW)).toBe(time.getTime());
  });

  test("what is left out is said, with its line", () => {
    const { notes, marks } = made(
      script(["--mail-type=END", "-p gpu"], "module load cuda\n#SBATCH -t 5\nscontrol requeue 1"),
    );
    expect(marks["berth.dev/time-limit"]).toBeUndefined();
    expect(notes).toEqual([
      "Ignored: --mail-type (line 2), --partition (line 3).",
      expect.stringMatching(/^Line 5: .*only a comment/),
      expect.stringMatching(/^Line 4: module does nothing/),
      expect.stringMatching(/^Line 6: scontrol will fail/),
    ]);
  });

  test.each([
    ["--reservation=mine", "Berth cannot honour --reservation"],
    ["--wait", "Berth cannot honour --wait"],
    ["--constructor=1", "Berth cannot honour --constructor"],
    ["–time=5", "is not an option"],
    ["-J “x”", "curly quotes"],
    ["-J 'x", "not closed"],
    ["--time", "needs a value"],
    ["--time=1h", "write M, M:S"],
    ["--time=$LIMIT", "write M, M:S"],
    ["--mem=1.5G", "whole number"],
    ["--mem=0", "pass --memory"],
    ["--exclusive", "pass --cpus"],
    ["-C a100", "pass --selector"],
    ["--gres=gpu:a100:2", "no GPU by the name a100"],
    ["--gres=gpu:1,lscratch:10", "only gpu"],
    ["--gpus=", "not a whole number"],
    ["-N2 --gpus=3", "3 GPUs cannot be shared evenly by 2 nodes"],
    ["-N2 -n3", "3 tasks cannot be shared evenly"],
    ["--cpus-per-gpu=2", "asks for no GPU"],
    ["-N 1001", "1,000 nodes at most"],
    ["-N2 -a 0-3", "each task of an array is one pod"],
    ["-d afterok:12345", "not a job's name"],
    ["-d aftercorr:a", "but not aftercorr"],
    ["-d afterok:a?afterok:b", "never for any one"],
    ["-d singleton", "no singleton"],
    ["--begin=2027-02-30", "write HH:MM"],
    ["--signal=KILL@5", "with one of"],
    ["--time-min=5", "add --time"],
    ["-t 1 --signal=USR1", "leaves no time"],
    ["-D out", "must begin with /"],
    ["hetjob", "JobSet"],
  ])("%s is refused by its line", (directive, message) => {
    const read = () => made(script(["-J x", directive], "srun x"));
    expect(read).toThrow(/^line 3: /);
    expect(read).toThrow(message);
  });

  test("a flag settles what Berth could not honour", () => {
    const text = script(["--mem=0", "--exclusive", "-C big", "--gres=gpu:a100:2"]);
    expect(made(text, { memory: "1Ti", cpus: "96", selector: { gpu: "a100" } }).requests).toEqual({
      cpu: "96",
      memory: "1Ti",
      [GPU]: "2",
    });
  });
});

describe("a script of several nodes", () => {
  test.each([
    `nodes=( $( scontrol show hostnames $SLURM_JOB_NODELIST ) )\nexport HEAD="\${nodes[0]}"\nsrun torchrun \\\n  --nnodes 2 x.py`,
    'module purge; eval "$(conda shell.bash hook)" && conda activate x\nsrun -l --ntasks-per-node 1 x 2>&1',
    'if [[ -z "$A" && ( -n "$B" || -d c ) ]]; then\n  export A=`dirname "$B"`\nfi\nsrun x # srun y',
    'echo "on $(hostname), srun (twice); python"\nexport PORT=$((10000 + (SLURM_JOB_ID % 1000)))\nexec srun x',
    "cat <<'END'\npython x; it's\nEND\nsrun bash -c '\n  echo $RANDOM $(hostname)\n  python x > log'",
    "stop() {\n  kill $!\n  exit 75\n}\ntrap stop USR1\nOMP_NUM_THREADS=1 srun x &\nwait",
  ])("is set-up and one srun (%#)", (body) => {
    expect(made(script(["-N2"], body)).job.spec.completions).toBe(2);
  });

  test.each([
    ["python prepare.py\nsrun x", "line 3: python is not set-up"],
    ["export A=1 \\\n  B=2\nA=$(python port.py)\nsrun x", "line 5: python is not set-up"],
    ["srun x\nsrun y", "line 4: this is a second srun"],
    ["srun x\n\ncp a b", "line 5: cp comes after srun"],
    ["srun x | tee log", "line 3: tee comes after srun"],
    ["srun x > log", "line 3: every pod would write"],
    ["echo a >> hosts\nsrun x", "line 3: every pod would write"],
    ["ip=$(srun -N1 -n1 hostname -i)\nsrun x", "line 3: srun is used for its output"],
    ["for i in 1 2; do\n  srun x\ndone", "line 4: srun is within"],
    ["export MASTER_ADDR=$(hostname)\nsrun x", "line 3: hostname would differ"],
    [`srun torchrun --rdzv_id "\${RANDOM}"`, "line 3: $RANDOM would differ"],
    ["mpirun -np 2 x", "line 3: mpirun cannot reach other pods"],
    ["srun --mpi=pmix x", "line 3: Berth does not connect MPI ranks"],
    ["srun -n 16 x", "line 3: srun would start 16 tasks on 2 nodes"],
    ["srun -N1 x", "line 3: srun must start a task on each"],
    ["srun --container-image=a x", "line 3: Berth's srun cannot honour --container-image"],
    ["echo hello", "line 2: --nodes=2: the script has no srun"],
  ])("is refused for %j", (body, message) => {
    expect(() => made(script(["-N2"], body))).toThrow(message);
  });

  test.each([
    ["-N2", "module load gcc OpenMPI/4.1.5\nsrun x", true],
    ["-N2", "srun python -m mpi4py x.py", true],
    ["-N2", "srun gmx_mpi mdrun", true],
    ["-N2", "module load compiler\nsrun x --compile", false],
    ["-N2", "module load openmpi\nsrun --mpi=none x", false],
    ["-N1", "module load openmpi\nsrun x", false],
  ])("with %s and %j is warned that ranks are not connected: %s", (nodes, body, warned) => {
    const { notes } = made(script([nodes], body));
    expect(notes.some((note) => note.startsWith("Line 3: this names MPI"))).toBe(warned);
  });
});

test("a script of one node may do anything but start several tasks with srun", () => {
  const body = "for i in 1 2; do srun x $i > $RANDOM; done\ncase $1 in a) y;; esac\nmpirun z";
  expect(made(script([], body)).container.args).toEqual([script([], body)]);
  expect(() => made(script(["-N1", "-n4"], body))).toThrow("line 4: srun would start 4 tasks on 1 node");
});

test.each([
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["CR", (text) => text.replaceAll("\n", "\r")],
  ["blank lines first", (text) => `\n\n${text}`],
  ["no #! line", (text) => text.replace(/.*\n/, "")],
  ["tabs and no-break spaces", (text) => text.replace("#SBATCH ", "#SBATCH\t").replace("-t 5", "-t\u00a05 ")],
  ["a comment in Latin-1", (text) => text.replace("\n", "\n# Jos\uFFFD\n")],
])("a script saved with %s means the same", (_, save) => {
  const { job, marks, container } = made(save(script(["-N2", "-t 5"], "srun x \\\n  y")));
  expect([job.spec.completions, marks["berth.dev/time-limit"]]).toEqual([2, "5m"]);
  expect(container.args[0]).toContain("srun x \\\n  y\n");
});

test.each([
  [script([], "#".repeat(102_400)), "100 KiB at most"],
  [script([], "echo caf\uFFFD"), "line 2: it is not UTF-8"],
  [script([], "#PBS -l nodes=4"), "line 2: Berth reads #SBATCH directives, and not #PBS"],
  [script([], "$(".repeat(5000)), "line 2: it is nested over 50 deep"],
  [script(["-N2"], "pass", "#!/usr/bin/env python3"), "must be for sh or bash"],
  [script(["--signal=INT"], "x", "#!/bin/sh"), "only a bash script can be sent INT"],
])("a file is refused (%#)", (text, message) => {
  expect(() => made(text)).toThrow(message);
});

test("any text is scanned to its end", () => {
  const pieces = [..."\"'`(){}\\\n;&|<>#$= a", "$(", "$((", "${", "<<", "[[ ", "if ", "fi"];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 40 }), (some) => {
      const text = some.join("");
      for (const { line } of commandsOf(text)) expect(line).toBeLessThanOrEqual(text.split("\n").length);
    }),
    { numRuns: 2000, seed: 1 },
  );
});
