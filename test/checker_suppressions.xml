<?xml version="1.0" encoding="utf-8"?>
<ComputeSanitizerOutput>
  <!-- initcheck does not see cuBLAS write the partial sums of a Half product to its own workspace, and so reports the
       kernel that adds them up. A bare cublasGemmEx of filled matrices gives the same report, and none once its
       workspace has been zeroed. -->
  <record>
    <kind>Initcheck</kind>
    <what>
      <text>Uninitialized __global__ memory read of size 4 bytes</text>
      <size>4</size>
    </what>
    <where>
      <func>.*splitKreduce_kernel.*</func>
    </where>
  </record>
  <!-- racecheck reports two of cuBLAS's kernels for Half products, each against its own shared memory. -->
  <record>
    <kind>Analysis</kind>
    <level>Error</level>
    <what>
      <text>Race condition</text>
      <source>
        <direction>Read</direction>
        <where><func>nvjet_.*</func></where>
      </source>
      <destination>
        <direction>Write</direction>
        <where><func>nvjet_.*</func></where>
      </destination>
    </what>
  </record>
</ComputeSanitizerOutput>
