update berth.groups
set state = 'standby', started_at = '2027-01-15 12:00:00+00',
    standby = '{"producer": {"uid": "a"}, "units": {"qpu": 1}, "since": 1800014400000, "bookedMs": 0, "joined": false}'
where id = 1;

update berth.groups set outcome = 'NotReleased' where id = 3;
