<?xml version="1.0" encoding="utf-8"?>
{% macro with_outcome(outcome) %}{{ cases|selectattr("outcome", "eq", outcome)|list|length }}{% endmacro -%}
<testsuites>
<testsuite name="{{ name }}" tests="{{ cases|length }}" failures="{{ with_outcome("failure") }}" errors="{{ with_outcome("error") }}" skipped="{{ with_outcome("skipped") }}" time="{{ seconds }}">
{% for case in cases -%}
<testcase classname="{{ name }}" name="{{ case.name }}" time="{{ case.seconds }}">
{%- if case.outcome != "passed" %}<{{ case.outcome }} message="{{ case.message }}">{{ case.details }}</{{ case.outcome }}>{% endif -%}
</testcase>
{% endfor -%}
</testsuite>
</testsuites>
