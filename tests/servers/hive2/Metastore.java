import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import javax.security.sasl.Sasl;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.IHMSHandler;
import org.apache.hadoop.hive.metastore.RetryingHMSHandler;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.TUGIBasedProcessor;
import org.apache.hadoop.hive.shims.ShimLoader;
import org.apache.hadoop.hive.thrift.TUGIContainingTransport;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.thrift.TProcessor;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;
import org.apache.thrift.transport.TTransportFactory;

/**
 * Hive 2.3's metastore, put together as its own main does, which cannot be told to listen on loopback only.
 * Each line of input, "KEYTAB PRINCIPAL QOP", opens one more port, with Kerberos. The file port-N names the
 * Nth port.
 */
public class Metastore {
  static int ports = 0;

  public static void main(String[] arguments) throws Exception {
    HiveConf conf = new HiveConf();
    conf.set("ipc.client.fallback-to-simple-auth-allowed", "true"); // The tests' HDFS has no Kerberos.
    IHMSHandler handler =
        RetryingHMSHandler.getProxy(conf, new HiveMetaStore.HMSHandler("test", conf, false), false);
    serve(new TUGIBasedProcessor<>(handler), new TUGIContainingTransport.Factory());

    UserGroupInformation own = UserGroupInformation.getLoginUser();
    for (var input = new java.util.Scanner(System.in); input.hasNext(); ) {
      conf.set("hadoop.security.authentication", "kerberos");
      conf.set("hadoop.security.auth_to_local", "RULE:[1:$1] RULE:[2:$1]");
      UserGroupInformation.setConfiguration(conf);
      var sasl = ShimLoader.getHadoopThriftAuthBridge().createServer(input.next(), input.next());
      UserGroupInformation.setLoginUser(own); // Who the server is to HDFS.
      serve(
          sasl.wrapNonAssumingProcessor(new TSetIpAddressProcessor<>(handler)),
          sasl.createTransportFactory(Map.of(Sasl.QOP, input.next(), Sasl.SERVER_AUTH, "true")));
    }
    System.exit(0);
  }

  static void serve(TProcessor processor, TTransportFactory transport) throws Exception {
    var socket = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    var settings = new TThreadPoolServer.Args(new TServerSocket(socket));
    new Thread(new TThreadPoolServer(settings.processor(processor).transportFactory(transport))::serve).start();
    Files.move(Files.writeString(Path.of("port"), "" + socket.getLocalPort()), Path.of("port-" + ports++));
  }
}
