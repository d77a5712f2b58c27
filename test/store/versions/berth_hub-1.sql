update berth_hub.tenure set holder = '00000000-0000-4000-8000-000000000001', epoch = 2, last_sequence = 2;

insert into berth_hub.clusters values
  ('east', 'hash-1', '2027-01-15 12:00:00+00', '2027-01-15 12:01:00+00', '{"price": 2}'),
  ('west', null, '2027-01-15 12:01:00+00', null, null);

insert into berth_hub.tokens values ('team', 'hash-2', '{vision}', '2027-01-15 12:00:00+00');

insert into berth_hub.jobs values
  ('live', 1, 'vision', 'train', 'payload', 'team', 'team/key', 'digest', 'accepted', 'east', 'one', null, true, 1,
   '2027-01-15 12:00:00+00', '2027-01-15 12:01:00+00'),
  ('over', 2, 'vision', 'test', 'payload', null, null, null, 'failed', 'east', null, 'It broke.', false, 0,
   '2027-01-15 12:00:00+00', '2027-01-15 12:01:00+00');

insert into berth_hub.contents values
  ('live',
   '{"attributes": {"hours": 2}, "timeLimitMs": 3600000, "selection": [{"algorithm": "random"}],
     "shapes": [{"name": "one", "topology": {}, "pools": {}, "require": {}, "roles": [{"count": 2, "labels": {},
       "role": {"requests": {"cpu": 1000, "pods": 1}, "perpetual": false, "nodeRules": {}}}]}]}',
   '{"payload": "work"}'),
  ('over', '{"attributes": {}, "shapes": []}', '{"payload": null}');

insert into berth_hub.decisions values
  ('live', 1, 1,
   '{"at": "2027-01-15T12:00:00.000Z", "cluster": "east", "shape": "one", "rule": 1, "algorithm": "random",
     "verdicts": [["east", "won", null, null], ["west", "unavailable", null, "it has never reported"]]}');
