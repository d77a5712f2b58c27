export default `
  alter table berth_hub.jobs
    add column queued_at      timestamptz,
    add column withdrawing    boolean not null default false,
    add column withdrawn_from text[] not null default '{}',
    add constraint withdrawing_only_while_queued check (not withdrawing or state = 'queued');
  update berth_hub.jobs set queued_at = updated_at where state = 'queued';
`;
