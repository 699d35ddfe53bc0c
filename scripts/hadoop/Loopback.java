import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import javassist.ClassPool;
import javassist.CtClass;
import javassist.CtMethod;

/**
 * A Java agent that turns "listen on every interface" into "listen on loopback".
 *
 * <p>MapReduce's application master and shuffle service have no setting for it, and this cluster
 * runs anyone's code without asking who they are.
 */
public class Loopback {
  public static void premain(String arguments, Instrumentation jvm) throws Exception {
    CtClass net = ClassPool.getDefault().get("sun.nio.ch.Net");
    for (CtMethod bind : net.getDeclaredMethods("bind")) {
      // The last two parameters are the address and the port.
      String address = "$" + (bind.getParameterTypes().length - 1);
      bind.insertBefore(
          "if (@.isAnyLocalAddress()) @ = java.net.InetAddress.getLoopbackAddress();"
              .replace("@", address));
    }
    jvm.redefineClasses(new ClassDefinition(Class.forName(net.getName()), net.toBytecode()));
  }
}
