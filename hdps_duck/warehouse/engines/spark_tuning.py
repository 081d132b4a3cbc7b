"""Spark's settings for speed. None changes a result, and `warehouse.settings` overrides each of them."""

# A JVM that lives for one study spends most of its time loading and compiling Spark's planner. It does not
# verify Spark's own classes, and keeps the optimiser for the loops over records, which without it take twice
# as long. Those wait for memory, and gain from large pages. The language decides how `upper` treats an i.
_JAVA_OPTIONS = (
    "-XX:+IgnoreUnrecognizedVMOptions -XX:-PrintWarnings -Xverify:none -XX:MetaspaceSize=256m "
    "-XX:Tier4InvocationThreshold=500000 -XX:Tier4MinInvocationThreshold=50000 "
    "-XX:Tier4CompileThreshold=750000 -XX:Tier4BackEdgeThreshold=500000 "
    "-XX:+UseParallelGC -XX:+UseTransparentHugePages -Duser.language=en"
)
# For a Spark that is started on this machine, for one run.
ON_THIS_MACHINE = {
    "spark.driver.defaultJavaOptions": _JAVA_OPTIONS,
    "spark.sql.shuffle.partitions": "16",
    "spark.buffer.pageSize": "2m",  # or each join and aggregate, however small, clears 64 MB
    "spark.sql.artifact.isolation.enabled": "false",  # or tasks compile again what the driver has compiled
    "spark.sql.codegen.cache.maxEntries": "1000",
    "spark.sql.codegen.aggregate.map.twolevel.enabled": "false",  # its first level holds too few groups
    "spark.sql.icu.caseMappings.enabled": "false",  # its tables take seconds to load
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.maxPlanStringLength": "2000",
    "spark.broadcast.compress": "false",
    "spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version": "2",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
}
# For hdps_code_counts. A task sees few records of any one patient and code, so counting before the shuffle
# fills a hash table too large for any cache and spares little. Older releases of Spark ignore the first.
FOR_COUNTING = {
    "spark.sql.execution.bypassPartialAggregation": "true",
    "spark.sql.adaptive.coalescePartitions.enabled": "false",
}
