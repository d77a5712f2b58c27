import { against, measureApart, median, sibling, spread } from "./figures.ts";
import type { CaseName } from "./growth-cases.ts";

/** Single large pieces of work, and how their cost grows. */
export async function* growth(rounds: number): AsyncGenerator<string> {
  const measure = async (name: CaseName, size: number): Promise<{ ms: number; text: string }> => {
    const times: number[] = [];
    while (times.length < rounds) times.push(await measureApart(sibling("growth-cases"), name, `${size}`));
    return { ms: median(times), text: `${spread(times, 1)} ms` };
  };

  const apart = await measure("apart", 5000);
  yield `a gang of 5,000 with anti-affinity: ${apart.text} ${against("200 ms", apart.ms <= 200)}`;
  const stall = await measure("apart-stall", 5000);
  yield `the longest step of that: ${stall.text} ${against("200 ms", stall.ms <= 200)}`;
  const [plain, even] = [await measure("behind", 500), await measure("behind-spread", 500)];
  yield `a cycle while a gang of 500 waits: ${plain.text}, and with zone spread ${even.text} ${against("2 ×", even.ms <= 2 * plain.ms)}`;
  const [some, more] = [await measure("urgent", 500), await measure("urgent", 2000)];
  yield `500 urgent pods on 1,000 full nodes: ${some.text} ${against("1 s", some.ms <= 1000)}; 2,000 on 4,000: ${more.text}`;
  yield `a launcher and 32 workers preempt on 100 nodes: ${(await measure("launcher", 100)).text}`;
  const fill = await measure("fill", 10_000);
  yield `filling 10,000 idle nodes: ${fill.text} ${against("3 s", fill.ms <= 3000)}`;
  yield `the life of a job of 8,000 pods: ${(await measure("wide", 8000)).text}; of 32,000: ${(await measure("wide", 32_000)).text}`;
}
