export default `
  alter table berth.groups
    add column standby jsonb,
    drop constraint known_state,
    add constraint known_state
      check (state in ('provisional', 'queued', 'starting', 'standby', 'running', 'finished', 'cancelled')),
    drop constraint known_outcome,
    add constraint known_outcome
      check (outcome in ('Succeeded', 'Failed', 'TimeLimit', 'NotReleased', 'Deleted', 'Abandoned')),
    add constraint standby_has_start
      check (state <> 'standby' or (started_at is not null and standby is not null));
`;
