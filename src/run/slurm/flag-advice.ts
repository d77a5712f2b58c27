/** By the flags of `berth run`, those of sbatch that they stand for. */
const COUNTERPARTS = Object.entries({
  "--name": "-J --job-name",
  "--gpus": "-G --gres --gpus-per-node --gpus-per-task",
  "--cpus": "-c --cpus-per-task",
  "--memory": "--mem --mem-per-cpu --mem-per-gpu",
  "--nodes": "--ntasks --ntasks-per-node",
  "--array": "-a",
  "--after": "-d --dependency",
  "--not-before": "-b --begin",
  "--hold": "--reservation",
  "--min-time": "--time-min",
  "--notice": "--signal",
  "--licences": "-L",
  "--workdir": "-D --chdir",
  "--env": "--export",
  "--selector": "-p --partition -C --constraint -w --nodelist",
  "--namespace": "-A --account",
  "--wait": "-W",
  "--follow, or berth logs": "-o --output --error",
  "-- before the command": "--wrap",
});

/** What to type in place of one of sbatch's flags, such as `--mem=4G` or `-c4`. */
export function adviceOnFlag(word: string): string | undefined {
  const [flag = ""] = /^(--[^=]+|-.)/.exec(word) ?? [];
  const [ours] = COUNTERPARTS.find(([, theirs]) => theirs.split(" ").includes(flag)) ?? [];
  return ours && `In place of sbatch's ${flag}, use ${ours}.`;
}
