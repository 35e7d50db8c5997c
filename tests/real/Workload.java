import java.util.ArrayList;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Compiled code, garbage, threads, a child, and the faults that the JVM handles by signals. */
public class Workload {
    static long churn(int seed) {
        var map = new TreeMap<Integer, String>();
        long sum = 0;
        for (int i = 0; i < 600_000; i++) {
            String old = map.put((i * 7919 + seed) % 50_021, Integer.toString(i));
            try {
                sum += old.length();
            } catch (NullPointerException absent) {
                sum++;
            }
        }
        return sum;
    }

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    public static void main(String[] words) throws Exception {
        var pool = Executors.newFixedThreadPool(4);
        var sums = new ArrayList<Future<Long>>();
        for (int i = 0; i < 6; i++) {
            int seed = i;
            sums.add(pool.submit(() -> churn(seed)));
        }
        for (var sum : sums) System.out.println(sum.get());
        pool.shutdown();
        System.out.println(pool.awaitTermination(1, TimeUnit.MINUTES));

        int overflows = 0;
        for (int i = 0; i < 100; i++) {
            try {
                descend(0);
            } catch (StackOverflowError expected) {
                overflows++;
            }
        }
        System.out.println(overflows + " overflows");
        System.out.println(new ProcessBuilder("sh", "-c", "exit 7").start().waitFor());
    }
}
