import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.AlterConfigPolicy;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Makes a real broker refuse topic settings as managed services do, by the start of the topic's name. */
public class ManagedPolicy implements CreateTopicPolicy, AlterConfigPolicy {
    static final Map<String, Long> FLOORS =
        Map.of("segment.bytes", 52_428_800L, "segment.ms", 14_400_000L, "max.compaction.lag.ms", 21_600_000L);
    static final Set<String> EDITABLE =
        Set.of("cleanup.policy", "compression.type", "max.message.bytes", "retention.bytes", "retention.ms");

    public void validate(CreateTopicPolicy.RequestMetadata request) {
        check(request.topic(), request.configs());
    }

    public void validate(AlterConfigPolicy.RequestMetadata request) {
        check(request.resource().name(), request.configs());
    }

    void check(String topic, Map<String, String> settings) {
        settings.forEach((key, value) -> {
            if (topic.startsWith("floors") && FLOORS.containsKey(key) && Long.parseLong(value) < FLOORS.get(key))
                throw new PolicyViolationException(key + " is too low");
            if (topic.startsWith("fixed") && !EDITABLE.contains(key))
                throw new InvalidConfigurationException(key + " cannot be set");
        });
        if (topic.startsWith("closed")) throw new PolicyViolationException("Ask the platform team");
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
