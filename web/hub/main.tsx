import { render } from "preact";
import { useCell } from "../data/cell.ts";
import { route } from "../data/route.ts";
import { NoSuchPage, Shell } from "../ui/shell.tsx";
import { Gate } from "../ui/sign-in.tsx";
import { ClustersPage } from "./clusters.tsx";
import { JobPage } from "./job.tsx";
import { JobsCard } from "./jobs.tsx";

const PRODUCT = "Berth hub";
const PAGES = { "": "Clusters", jobs: "Jobs" };

function Page() {
  const [page = "", id] = useCell(route);
  if (page === "") return <ClustersPage />;
  if (page !== "jobs") return <NoSuchPage />;
  if (id) return <JobPage id={id} />;
  return (
    <>
      <h1 class="unseen">Jobs</h1>
      <JobsCard title="Jobs" limit={500} />
    </>
  );
}

const help = <p>The admin secret shows everything. A submit token shows its own jobs.</p>;

render(
  <Gate product={PRODUCT} help={help}>
    <Shell product={PRODUCT} pages={PAGES}>
      <Page />
    </Shell>
  </Gate>,
  document.body.appendChild(document.createElement("div")),
);
