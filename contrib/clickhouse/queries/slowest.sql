-- The worst stalls of the last hour, and what they waited for.
SELECT time, host, comm, pid, kind, cost_ns, waited_for, mapping, arraySlice(stack, 1, 5) AS frames
FROM pfprof.faults
WHERE time > now() - 3600 AND kind IS NOT NULL
ORDER BY cost_ns DESC
LIMIT 50
