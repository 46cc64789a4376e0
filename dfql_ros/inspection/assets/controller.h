{% set NAME = name | upper %}
{% set voting, ordered = rule_base.voting, rule_base.ordered %}
{% set columns = actions | length or outputs | length %}
{% set logarithms = curves and not ordered %}
/* A fuzzy controller of {{ counted(rules | length, "rule") }}, written by `dfql export`. C99 or C++{{ "; link with -lm" if curves }}.
 *
 *     double inputs[{{ NAME }}_INPUTS] = {...}, action[{{ NAME }}_OUTPUTS];
 *     {{ name }}_predict(inputs, action);
 *
{% for variable in rule_base.spaces.inputs %}
 * inputs[{{ loop.index0 }}]: {{ wording.inputs[loop.index0] }}, from {{ wording.reading(loop.index0, variable.low) }} to {{ wording.reading(loop.index0, variable.high) }}
{% endfor %}
{% for low, high in outputs %}
 * action[{{ loop.index0 }}]: {{ exact(low) }} is {{ wording.output(loop.index0, low) }}, {{ exact(high) }} is {{ wording.output(loop.index0, high) }}
{% endfor %}
 *
 * {{ wording.method | wordwrap(96, wrapstring="\n * ") }}
 */
#ifndef {{ NAME }}_CONTROLLER_H
#define {{ NAME }}_CONTROLLER_H

#include <math.h>
#include <string.h>

#define {{ NAME }}_INPUTS {{ inputs | length }}
#define {{ NAME }}_OUTPUTS {{ outputs | length }}
#define {{ NAME }}_RULES {{ rules | length }}

/* An AVR copies constants into its little RAM, unless they are marked and read like this. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define {{ NAME }}_FLASH PROGMEM
#define {{ NAME }}_READ(to, from) memcpy_P(&(to), &(from), sizeof(to))
#else
#define {{ NAME }}_FLASH
#define {{ NAME }}_READ(to, from) memcpy(&(to), &(from), sizeof(to))
#endif

static inline double {{ name }}_number(const double *in_flash)
{
    double number;
    {{ NAME }}_READ(number, *in_flash);
    return number;
}

static inline double {{ name }}_clip(double value, const double range_in_flash[2])
{
    const double low = {{ name }}_number(&range_in_flash[0]), high = {{ name }}_number(&range_in_flash[1]);
    return value > low ? (value < high ? value : high) : low;
}
{% if trapezoids %}

/* The membership of x on a trapezoid's side, if it lies beyond the top's end towards the foot. */
static inline double {{ name }}_side(double x, double top, double foot)
{
    return (x < top ? x <= foot : x >= foot) ? 0.0 : 1.0 - (x - top) / (foot - top);
}
{% endif %}

/* The inputs are clipped to their ranges. */
static inline void {{ name }}_predict(const double *inputs, double *action)
{
{% if sets %}
    enum { gaussian, rising, falling, trapezoid };
{% endif %}
    enum {
        anything{{ "," if sets }}
{% for symbol, row in sets.values() %}
        {{ symbol }}{{ "," if not loop.last }}
{% endfor %}
    };
{% if sets %}
    /* In that order: an input, a shape, and {{ "a centre and a width" if curves }}{{ " or " if curves and trapezoids }}{{ "four corners" if trapezoids }}. */
    static const struct {{ name }}_set { unsigned char input, shape; double numbers[{{ 4 if trapezoids else 2 }}]; } sets[] {{ NAME }}_FLASH = {
{% for set, (symbol, row) in sets.items() %}
{% set distances = wording.distances(set) %}
        /* {{ wording.inputs[set.input] }} is {{ comment(wording.names[set.input][set]) }}{{ ": " ~ distances if distances }} */
        {{ literal(row) }},
{% endfor %}
    };
{% endif %}
    static const struct {
        {{ "unsigned char" if sets | length < 256 else "unsigned" }} conditions[{{ most_conditions }}];
{% if chooses %}
        unsigned short action; /* a row of `actions` */
{% elif voting %}
        double votes[{{ columns }}]; /* for each of `actions` */
{% else %}
        double action[{{ NAME }}_OUTPUTS];
{% endif %}
{% if gains %}
        double gains[{{ NAME }}_OUTPUTS][{{ NAME }}_INPUTS];
{% endif %}
    } rules[] {{ NAME }}_FLASH = {
{% for row in rules %}
        /* {{ comment(wording.rule(loop.index0)) }} */
        {{ literal(row) }},
{% endfor %}
    };
{% if actions %}
    static const double actions[][{{ NAME }}_OUTPUTS] {{ NAME }}_FLASH = {
{% for row in actions %}
        {{ literal(row) }}, /* {{ wording.action(row) }} */
{% endfor %}
    };
{% endif %}
{% if not rule_base.always_fires %}
    /* Where no rule fires: {{ wording.action(rule_base.idle_action) }} */
    static const double idle[] {{ NAME }}_FLASH = {{ literal(rule_base.idle_action) }};
{% endif %}
    static const double input_ranges[][2] {{ NAME }}_FLASH = {{ literal(inputs) }};
    static const double output_ranges[][2] {{ NAME }}_FLASH = {{ literal(outputs) }};

    double values[{{ NAME }}_INPUTS], sums[{{ columns }}] = {0.0}, total = 0.0;
{% if logarithms %}
    double nearest = INFINITY;
{% endif %}
    for (int i = 0; i < {{ NAME }}_INPUTS; i++)
        values[i] = {{ name }}_clip(inputs[i], input_ranges[i]);
{% if not (sets or gains) %}
    (void)values;
{% endif %}

    for (unsigned rule = 0; rule < {{ NAME }}_RULES; rule++) {
        double share = {{ "1.0 - total; /* what the rules above have left */" if ordered else "1.0;" }}
{% if curves %}
        double distance = 0.0; /* minus the logarithm of its curves' memberships */
{% endif %}
{% if sets %}
        for (int i = 0; i < {{ most_conditions }} && share > 0.0; i++) {
            {{ "unsigned char" if sets | length < 256 else "unsigned" }} condition;
            {{ NAME }}_READ(condition, rules[rule].conditions[i]);
            if (condition == anything)
                break;
            struct {{ name }}_set set;
            {{ NAME }}_READ(set, sets[condition - 1]);
            const double x = values[set.input];
{% if curves %}
{% if trapezoids %}
            if (set.shape != trapezoid) {
{% endif %}
{% filter indent(4 if trapezoids else 0, first=true) %}
            const double z = (x - set.numbers[0]) / set.numbers[1];
            if (set.shape == gaussian)
                distance += z * z;
            else
                distance += fmax(set.shape == rising ? -z : z, 0.0) + log(1.0 + exp(-fabs(z)));
{% endfilter %}
{% endif %}
{% if trapezoids %}
            {{ "} else " if curves }}if (x < set.numbers[1])
                share *= {{ name }}_side(x, set.numbers[1], set.numbers[0]);
            else if (x > set.numbers[2])
                share *= {{ name }}_side(x, set.numbers[2], set.numbers[3]);
{% endif %}
        }
{% endif %}
        if (share <= 0.0)
            continue;
{% if logarithms %}
        /* Strengths are relative to the nearest rule's so far, so that they never all underflow. */
        if (distance < nearest) {
            const double kept = exp(distance - nearest);
            for (int i = 0; i < {{ columns }}; i++)
                sums[i] *= kept;
            total *= kept;
            nearest = distance;
        }
        share *= exp(nearest - distance);
{% elif curves %}
        share *= exp(-distance);
{% endif %}
        total += share;
{% if chooses %}
        unsigned short chosen;
        {{ NAME }}_READ(chosen, rules[rule].action);
        sums[chosen] += share;
{% elif gains %}
        for (int i = 0; i < {{ NAME }}_OUTPUTS; i++) {
            double own = {{ name }}_number(&rules[rule].action[i]);
            int varies = 0;
            for (int j = 0; j < {{ NAME }}_INPUTS; j++) {
                const double gain = {{ name }}_number(&rules[rule].gains[i][j]);
                if (gain != 0.0) {
                    own += gain * values[j];
                    varies = 1;
                }
            }
            sums[i] += share * (varies ? {{ name }}_clip(own, output_ranges[i]) : own);
        }
{% else %}
        for (int i = 0; i < {{ columns }}; i++)
            sums[i] += share * {{ name }}_number(&rules[rule].{{ "votes" if voting else "action" }}[i]);
{% endif %}
    }

{% if actions %}
    int best = 0;
    for (int i = 1; i < {{ columns }}; i++)
        if (sums[i] > sums[best])
            best = i;
{% endif %}
    for (int i = 0; i < {{ NAME }}_OUTPUTS; i++) {
{% set result = name ~ "_number(&actions[best][i])" if actions else "sums[i] / total" %}
        const double result = {{ result if rule_base.always_fires else "total > 0.0 ? %s : %s_number(&idle[i])" % (result, name) }};
        action[i] = {{ name }}_clip(result, output_ranges[i]);
    }
}

#endif
