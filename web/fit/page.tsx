import { useRef, useState } from "preact/hooks";
import type { CapacityReport, FitList } from "../../src/api/capacity-schemas.ts";
import { useAction } from "../data/action.ts";
import { useCell } from "../data/cell.ts";
import { useReading } from "../data/reading.ts";
import { type ApiError, faultsOf, InputError, request, withQuery } from "../data/request.ts";
import { keptCell } from "../data/session.ts";
import { Button } from "../ui/button.tsx";
import { Card } from "../ui/card.tsx";
import { Field, Form } from "../ui/form.tsx";
import { isGpu, offeredIn } from "../ui/resources.ts";
import { scope } from "../ui/scope.tsx";
import { alternativeTo, type Draft, newRole } from "./draft.ts";
import { HoldForm } from "./hold.tsx";
import { inFormTerms, inquiryOf } from "./inquiry.ts";
import { ShapeFields } from "./shape.tsx";

const USUAL_GPU = "nvidia.com/gpu";

const kept = keptCell<Draft>(() => ({
  namespace: scope.value || "default",
  timeLimit: "",
  shapes: [[newRole()]],
}));
scope.subscribe((namespace) => namespace && kept.set({ ...kept.value, namespace }));

export function FitPage() {
  const draft = useCell(kept);
  const [answer, setAnswer] = useState<FitList & { readonly to: Draft }>();
  const action = useAction();
  const resources = useResources(draft);

  const { shapes } = draft;
  const edit = (change: Partial<Draft>): void => {
    action.forgetError();
    kept.set({ ...kept.value, ...change });
  };
  const post = <T,>(path: string, terms?: object): Promise<T> => {
    setAnswer(undefined);
    const body = { ...inquiryOf(draft), ...terms };
    return request<T>(path, { method: "POST", body }).catch((error: ApiError) => {
      const { shapes }: Partial<FitList> = error.problem;
      if (shapes) setAnswer({ shapes, to: draft });
      const faults = inFormTerms(faultsOf(error), draft);
      throw Object.keys(faults).length > 0 ? new InputError(faults) : error;
    });
  };
  const check = async (): Promise<void> =>
    setAnswer({ ...(await post<FitList>("capacity/query")), to: draft });
  const buttons = (
    <>
      <Button look="primary">Check</Button>
      <Button onPress={() => edit({ shapes: [...shapes, alternativeTo(shapes.at(-1)!)] })}>
        Add a shape
      </Button>
    </>
  );

  return (
    <>
      <h1 class="unseen">Will it fit?</h1>
      <Card title="Will it fit?" note="Each shape is tried alone, as if it joined the line now">
        <Form action={action} submit={check} buttons={buttons}>
          <div class="body fields">
            <Field
              label="For namespace"
              name="namespace"
              value={draft.namespace}
              onEdit={(namespace) => edit({ namespace })}
            />
            <Field
              label="Time limit"
              name="timeLimit"
              placeholder="None, or such as 1h30m"
              value={draft.timeLimit}
              onEdit={(timeLimit) => edit({ timeLimit })}
            />
          </div>
          {shapes.map((shape, index) => (
            <ShapeFields
              key={shape[0]!.key}
              index={index}
              shape={shape}
              resources={resources}
              // An answer to what has since been edited would mislead.
              fit={answer?.to === draft ? answer.shapes[index] : undefined}
              alone={shapes.length === 1}
              onChange={(it) => edit({ shapes: shapes.with(index, it).filter(({ length }) => length > 0) })}
            />
          ))}
        </Form>
      </Card>
      <HoldForm action={action} take={(terms) => post("holds", terms)} />
    </>
  );
}

/** Those that get a field. A viewer who may not see which GPUs the cluster has gets one for the usual kind. */
function useResources({ namespace, shapes }: Draft): string[] {
  const { data, error } = useReading<CapacityReport>(withQuery("capacity", { namespace: namespace.trim() }));
  // The fields stay while another namespace is typed.
  const gpus = useRef<string[]>(undefined);
  if (data) gpus.current = offeredIn(data.resources).filter(isGpu);
  else if (error) gpus.current ??= [USUAL_GPU];
  // Nothing is sent from a field that is not shown.
  const typed = shapes
    .flat()
    .flatMap(({ requests }) => Object.keys(requests).filter((it) => isGpu(it) && requests[it]));
  return [...new Set([...(gpus.current ?? []), ...typed]), "cpu", "memory"];
}
