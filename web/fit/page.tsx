import { useState } from "preact/hooks";
import type { CapacityReport, FitList, Hold } from "../../src/api/capacity-schemas.ts";
import { useAction } from "../data/action.ts";
import { useReading } from "../data/reading.ts";
import { type ApiError, request, withQuery } from "../data/request.ts";
import { Card } from "../ui/card.tsx";
import { offeredIn } from "../ui/resources.ts";
import { NAMESPACE_PATTERN } from "../ui/scope.tsx";
import { Alert } from "../ui/states.tsx";
import { alternativeTo, inFormWords, newRole, type ShapeDraft, shapeName, toShapes } from "./draft.ts";
import { HoldForm } from "./hold.tsx";
import { ShapeFields } from "./shape.tsx";

interface Draft {
  readonly namespace: string;
  readonly timeLimit: string;
  readonly shapes: readonly ShapeDraft[];
}

export function FitPage({ namespace }: { readonly namespace: string }) {
  const [draft, setDraft] = useState<Draft>(() => ({
    namespace: namespace || "default",
    timeLimit: "",
    shapes: [[newRole()]],
  }));
  const [answer, setAnswer] = useState<FitList & { readonly to: Draft }>();
  const { run, error, busy } = useAction();
  const resources = useResources(namespace);

  const { shapes } = draft;
  const edit = (change: Partial<Draft>): void => setDraft({ ...draft, ...change });
  const inquiry = {
    namespace: draft.namespace,
    timeLimit: draft.timeLimit.trim() || undefined,
    shapes: toShapes(shapes),
  };
  const ask = (event: Event): void => {
    event.preventDefault();
    run(async () => {
      setAnswer(undefined);
      setAnswer({
        ...(await request<FitList>("capacity/query", { method: "POST", body: inquiry }).catch(reword)),
        to: draft,
      });
    });
  };
  const hold = (terms: object): Promise<Hold> => {
    setAnswer(undefined);
    return request<Hold>("holds", { method: "POST", body: { ...inquiry, ...terms } }).catch(
      (error: ApiError) => {
        const { shapes }: Partial<FitList> = error.problem;
        if (shapes) setAnswer({ shapes, to: draft });
        return reword(error);
      },
    );
  };

  return (
    <>
      <h1 class="unseen">Will it fit?</h1>
      <Card title="Will it fit?" note="Each shape is tried alone, as if it joined the line now">
        <form onSubmit={ask} aria-busy={busy}>
          <div class="body fields">
            <label class="field">
              For namespace
              <input
                required
                pattern={NAMESPACE_PATTERN}
                value={draft.namespace}
                onInput={({ currentTarget }) => edit({ namespace: currentTarget.value })}
              />
            </label>
            <label class="field">
              Time limit
              <input
                placeholder="None, or such as 1h30m"
                value={draft.timeLimit}
                onInput={({ currentTarget }) => edit({ timeLimit: currentTarget.value })}
              />
            </label>
          </div>
          {shapes.map((shape, index) => (
            <ShapeFields
              key={shape[0]!.key}
              name={shapeName(index)}
              shape={shape}
              resources={resources}
              // An answer to what has since been edited would mislead.
              fit={answer?.to === draft ? answer.shapes[index] : undefined}
              alone={shapes.length === 1}
              onChange={(it) => edit({ shapes: shapes.with(index, it).filter(({ length }) => length > 0) })}
            />
          ))}
          <Alert error={error} />
          <footer class="start">
            <button type="submit" class="primary">
              Check
            </button>
            <button
              type="button"
              onClick={() => edit({ shapes: [...shapes, alternativeTo(shapes.at(-1)!)] })}
            >
              Add a shape
            </button>
          </footer>
        </form>
      </Card>
      <HoldForm take={hold} />
    </>
  );
}

function reword({ message }: Error): never {
  throw new Error(inFormWords(message));
}

/** The cluster's GPUs get a field, if the viewer may see that it has any. */
function useResources(namespace: string): string[] {
  const { data } = useReading<CapacityReport>(withQuery("capacity", { namespace }));
  return [...offeredIn(data?.resources ?? {}).filter((name) => name.endsWith("/gpu")), "cpu", "memory"];
}
