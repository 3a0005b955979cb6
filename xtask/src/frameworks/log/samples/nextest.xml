<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="nextest-run" tests="4" skipped="0" failures="2" errors="0" uuid="a2b25755-9423-4ba8-add8-cd924b6a51e9" timestamp="2026-12-29T18:24:53.751+00:00" time="2.075">
    <testsuite name="web-shop::cart" tests="2" skipped="0" errors="0" failures="0">
        <testcase name="empty" classname="web-shop::cart" timestamp="2026-12-29T18:24:53.760+00:00" time="0.025"/>
        <testcase name="second_try" classname="web-shop::cart" timestamp="2026-12-29T18:24:53.789+00:00" time="0.014">
            <flakyFailure timestamp="2026-12-29T18:24:53.755+00:00" time="0.030" message="thread &apos;second_try&apos; (18084) panicked at tests/cart.rs:6:27" type="test failure with exit code 101">thread &apos;second_try&apos; (18084) panicked at tests/cart.rs:6:27:
assertion failed: std::env::var(&quot;NEXTEST_ATTEMPT&quot;).map_or(true, |n| n != &quot;1&quot;)
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
                <system-out>
running 1 test
test second_try ... FAILED

failures:

failures:
    second_try

test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 5 filtered out; finished in 0.00s

</system-out>
                <system-err>
thread &apos;second_try&apos; (18084) panicked at tests/cart.rs:6:27:
assertion failed: std::env::var(&quot;NEXTEST_ATTEMPT&quot;).map_or(true, |n| n != &quot;1&quot;)
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace
</system-err>
            </flakyFailure>
        </testcase>
    </testsuite>
    <testsuite name="web-shop::crash" tests="2" skipped="0" errors="0" failures="2">
        <testcase name="b_faults" classname="web-shop::crash" timestamp="2026-12-29T18:24:53.785+00:00" time="0.025">
            <failure message="process aborted with signal 11 (SIGSEGV)" type="test abort">process aborted with signal 11 (SIGSEGV)</failure>
            <rerunFailure timestamp="2026-12-29T18:24:53.811+00:00" time="0.017" message="process aborted with signal 11 (SIGSEGV)" type="test abort">process aborted with signal 11 (SIGSEGV)
                <system-out>
running 1 test
</system-out>
                <system-err></system-err>
            </rerunFailure>
            <system-out>
running 1 test
</system-out>
            <system-err></system-err>
        </testcase>
        <testcase name="c_hangs" classname="web-shop::crash" timestamp="2026-12-29T18:24:53.804+00:00" time="1.012">
            <failure type="test timeout"/>
            <rerunFailure timestamp="2026-12-29T18:24:54.817+00:00" time="1.008" type="test timeout">
                <system-out>
running 1 test
</system-out>
                <system-err></system-err>
            </rerunFailure>
            <system-out>
running 1 test
</system-out>
            <system-err></system-err>
        </testcase>
    </testsuite>
</testsuites>
