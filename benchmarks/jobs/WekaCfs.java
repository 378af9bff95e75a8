import java.io.File;
import java.util.Arrays;
import weka.attributeSelection.CfsSubsetEval;
import weka.attributeSelection.GeneticSearch;
import weka.core.Instances;
import weka.core.converters.CSVLoader;

/** Prints the median seconds of Weka's default CFS-GA on a loaded table, once the JVM is warm. */
public class WekaCfs {
    public static void main(String[] arguments) throws Exception {
        CSVLoader loader = new CSVLoader();
        loader.setSource(new File(arguments[0]));
        Instances table = loader.getDataSet();
        table.setClassIndex(table.numAttributes() - 1);
        int runs = Integer.parseInt(arguments[1]);
        long[] times = new long[runs];
        for (int run = -runs; run < runs; run++) {
            long start = System.nanoTime();
            CfsSubsetEval merit = new CfsSubsetEval();
            merit.buildEvaluator(table);
            merit.postProcess(new GeneticSearch().search(merit, table));
            times[Math.max(run, 0)] = System.nanoTime() - start;
        }
        Arrays.sort(times);
        System.out.println(times[runs / 2] / 1e9);
    }
}
