update berth.leadership set epoch = 3, last_id = 3, last_sequence = 2;

insert into berth.groups values
  (1, 'vision', 'train-1', false, 'provisional', null, 0, null, 1, 0, '{}', '{}', null,
   '2027-01-15 12:00:00+00', null, null, null, null),
  (2, 'vision', 'train-2', false, 'running', 2, 5, 1, 2, 1, '{}', '{"cpu": 2000}', 3600000,
   '2027-01-15 12:00:00+00', '2027-01-15 12:00:00+00', '2027-01-15 12:01:00+00', null, null),
  (3, 'vision', 'train-3', true, 'finished', null, 0, 2, 1, 0, '{}', '{}', null,
   '2027-01-15 12:00:00+00', null, null, '2027-01-15 12:01:00+00', 'Succeeded');

insert into berth.members values ('a', 1, null, false), ('b', 2, 'gpu-1', true);
insert into berth.history (group_id, at, event, message) values (2, '2027-01-15 12:00:00+00', 'Queued', 'old');
