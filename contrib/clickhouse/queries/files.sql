-- Which files cost the fleet most fault time in the last day?
SELECT file, sum(cost_ns) AS time_ns, sum(count) AS faults, sumIf(count, major) AS major_faults,
       uniqExact(host) AS hosts
FROM pfprof.faults
WHERE time > now() - 86400 AND file IS NOT NULL
GROUP BY file
ORDER BY time_ns DESC
LIMIT 50
